"""The guard's promise, in each kind of executor and on each LLVM. A static link gives each expected result.

SYMCHECK_LLVM_CONFIGS names further llvm-config programs, colon-separated.
"""

import os
import subprocess

import link_graphs
import pytest
from lab import BUILD, IS_THOROUGH, LOAD_AND_CALL, ROOT, Lab, find_tool

C_MODES, CXX_MODES = ["lljit", "bare"], ["lljit", "jitlink", "rtdyld"]
LLVMS = [
    *filter(None, (find_tool(f"llvm-config-{major}") for major in range(19, 23))),
    *filter(None, os.environ.get("SYMCHECK_LLVM_CONFIGS", "").split(":")),
]


class Executor:
    def __init__(self, program, mode, llvm="the build's"):
        self.program, self.mode, self.llvm = program, mode, llvm

    def __repr__(self):
        return f"{self.program.name} {self.mode} with {self.llvm} LLVM"

    def run(self, lab, libs, *steps, **variables):
        """What each lookup gave, and then what was printed at the end."""
        return lab.tool(self.program, self.mode, ":".join(map(str, libs)), *steps, **variables).split("\f")


def build_runner(lab, config, source, *compiler):
    def ask(*options):
        return subprocess.check_output([config, *options], text=True).split()

    flags = ["-I", ROOT / "include", "-isystem", *ask("--includedir"), "-Wall", "-Wextra", "-Werror"]
    for directory in (BUILD, *ask("--libdir")):
        flags += [f"-L{directory}", f"-Wl,-rpath,{directory}"]
    libraries = ["-lsymcheck-core", *ask("--link-shared", "--libs")]
    program = lab / f"{source}-{ask('--version')[0]}"
    lab.tool(*compiler, ROOT / "tests/support" / source, *flags, *libraries, "-o", program, timeout=600)
    return program


@pytest.fixture(scope="session")
def executors(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("executors"))
    found = [Executor(BUILD / "tests/c-runner", mode) for mode in C_MODES]
    found += [Executor(BUILD / "tests/session-runner", mode) for mode in CXX_MODES]
    for config in LLVMS:
        program = build_runner(lab, config, "c_runner.c", "cc", "-std=c99")
        found += [Executor(program, mode, config) for mode in C_MODES]
        # The C++ guard has a part for LLVM 19 alone.
        if IS_THOROUGH or config.endswith("-19"):
            program = build_runner(lab, config, "session_runner.cpp", "c++", "-std=c++17", "-fno-rtti")
            found += [Executor(program, mode, config) for mode in CXX_MODES]
    return found


def calling(lab, name, callee):
    return lab.compile(f"{name}.o", f"int {callee}(void); int {name}(void) {{ return {callee}(); }}")


def is_c_on_llvm_19(executor):
    return "c_runner.c-19" in executor.program.name


@pytest.mark.parametrize("seed", range(int(os.environ.get("SYMCHECK_GRAPHS", 100 if IS_THOROUGH else 8))))
def test_random_graphs(lab, executors, seed):
    objects, archives, is_broken = link_graphs.make(lab, seed)
    value = link_graphs.linked_statically(lab, objects, archives)
    assert (value is None) == is_broken
    libs = ":".join(map(str, archives))
    assert lab.ask(*objects, "-L", libs).unresolved == ["nowhere"] * is_broken
    loaded = lab.run(LOAD_AND_CALL, libs, *objects, ENTRY="entry")
    assert (loaded.returncode, "nowhere" in loaded.stderr) == (255 if is_broken else value % 256, is_broken)
    # A JITDylib that does not see the process is given the one name that the graphs take from it.
    libc = [lab.compile("libenviron.so", "char **environ = (char **)1;")]
    for executor in executors:
        # RuntimeDyld takes a weak need for a strong one, with a guard or without.
        if executor.mode == "rtdyld" and link_graphs.has_weak_needs(seed):
            continue
        said = executor.run(lab, archives + libc * (executor.mode == "bare"), *objects, "entry")[0]
        assert "nowhere" in said and "unresolved-symbol" in said if is_broken else said == str(value), (
            executor
        )


def test_what_depends_on_a_failed_link_is_never_handed_out(lab, executors):
    files = [
        calling(lab, "outer", "middle"),
        calling(lab, "middle", "inner"),
        calling(lab, "inner", "nowhere"),
    ]
    later, sound = calling(lab, "later", "middle"), lab.defining("sound.o", "sound")
    for executor in executors:
        *said, other, _ = executor.run(
            lab, [], *files, "outer", "outer", "middle", later, "later", sound, "sound"
        )
        assert "nowhere" in said[0] and not any(each.isdigit() for each in said), executor
        # There, nothing tells which code the failure has reached.
        assert other == "1" or (is_c_on_llvm_19(executor) and "Make a new JIT" in other), executor


@pytest.fixture
def runtime(lab):
    """An archive whose member has a constructor, and a destructor that writes "end"."""
    source = """static int scale, (*put)(const char *); int rt_scale(void) { return scale++; }
        __attribute__((weak)) int puts(const char *);
        __attribute__((constructor)) static void start(void) { scale = 42; put = puts; }
        __attribute__((destructor)) static void end(void) { if (put) put("end"); }"""
    return lab.archive("librt1.a", lab.compile("scale.o", source))


def test_a_members_constructor_runs_once_and_its_destructor_with_the_jit(lab, executors, runtime):
    first, second = calling(lab, "first", "rt_scale"), calling(lab, "second", "rt_scale")
    for executor in executors:
        end = "" if executor.mode == "bare" else "end\n"
        said = executor.run(lab, [runtime], first, "first", second, "second", "clear", first, "first")
        assert said == ["42", "43", f"{end}42", end], executor


def test_a_jitdylib_that_does_not_see_the_modules_is_served_too(lab, executors, runtime):
    entry = calling(lab, "entry", "rt_scale")
    for executor in executors:
        if "session" in executor.program.name:
            assert executor.run(lab, [runtime], "apart", entry, "entry")[0] == "42", executor


def test_a_member_with_a_constructor_is_refused_outside_a_lookup(lab, runtime):
    ir = "declare i32 @rt_scale() define i32 @entry() { %v = call i32 @rt_scale() ret i32 %v }"
    refused = lab.run(BUILD / "tests/lljit-runner", "lazy-guard", runtime, lab.write("m.ll", ir))
    assert refused.returncode == 255 and "(scale.o) has constructors" in refused.stderr


def test_a_member_whose_constructor_cannot_be_linked_is_not_used(lab, executors):
    source = """static int scale; int far(void); int rt_scale(void) { return scale; }
        __attribute__((constructor)) static void start(void) { scale = far(); }"""
    member = lab.compile("scale.o", source, "-ffunction-sections")
    archive, entry = (
        lab.archive("librt1.a", member, calling(lab, "far", "nowhere")),
        calling(lab, "entry", "rt_scale"),
    )
    for executor in executors:
        first, second, _ = executor.run(lab, [archive], entry, "entry", "entry")
        assert "nowhere" in first and not second.isdigit(), executor


@pytest.mark.parametrize(
    "member, own, words",
    [
        ("__thread int n = 42; int answer(void) { return n; }", "", "thread-local"),
        (
            "int both = 2; int answer(void) { return both; }",
            "__attribute__((weak)) int both = 1;",
            "uplicate definition",
        ),
    ],
)
def test_a_member_that_the_jit_would_get_wrong_is_refused(lab, executors, member, own, words):
    archive = lab.archive("libr.a", lab.compile("member.o", member))
    entry = lab.compile("entry.o", own + "int answer(void); int entry(void) { return answer(); }")
    for executor in executors:
        assert words in executor.run(lab, [archive], entry, "entry")[0], executor


def test_only_the_library_that_defines_the_name_is_opened_and_those_that_it_relies_on(lab, executors):
    ending = "void _exit(int); __attribute__((constructor)) static void start(void) { _exit(9); }"
    libraries = [
        lab.compile("libs/libasan.so", ending),
        lab.compile("libs/libbase.so", "int half(void) { return 21; }"),
        lab.compile("libs/libr.so", "int half(void); int answer(void) { return 2 * half(); }"),
    ]
    entry = calling(lab, "entry", "answer")
    for executor in executors:
        for libs in (libraries, ["libs"]):
            assert executor.run(lab, libs, entry, "entry")[0] == "42", executor


def test_a_jitdylib_that_hides_the_process_is_not_given_its_names(lab):
    said = Executor(BUILD / "tests/c-runner", "bare").run(lab, [], calling(lab, "entry", "getpid"), "entry")[
        0
    ]
    assert "does not find getpid" in said and "DynamicLibrarySearchGenerator" in said
