"""Inside a JIT. A stock LLJIT, lli or a shared library gives each expected result."""

import ctypes
import re
import subprocess
import sys
from pathlib import Path

import corpus
import pytest
from lab import BUILD, LOAD_AND_CALL, PYTHON_PACKAGE, system_library

sys.path.insert(0, str(PYTHON_PACKAGE))
import symcheck

GUARDS = ["guard", "c-guard"]
JIT_FAILED = 255


def run(lab, mode, *files, libs="", **variables):
    return lab.run(corpus.RUNNER, mode, libs, *files, **variables)


def llvm_major():
    """That of the LLVM which the examples and the runners were built with."""
    needed = subprocess.check_output(["readelf", "-d", corpus.RUNNER], text=True)
    return re.search(r"libLLVM\D*(\d+)", needed)[1]


def calling(lab, name, callee):
    return lab.compile(name, f"int {callee}(void); int entry(void) {{ return {callee}(); }}", "-fno-builtin")


def answering(lab, name, function="answer", value=42):
    return lab.compile(name, f"int {function}(void) {{ return {value}; }}", "-fno-builtin")


def load(lab, *modules, libs=""):
    return lab.run(LOAD_AND_CALL, libs, *modules, ENTRY="entry")


def name_of(build):
    return "-".join([build.source.name, *build[1:]])


@pytest.mark.parametrize("build", corpus.builds(["2"], ["pic", "pie"]), ids=name_of)
def test_the_corpus(lab, tool, build):
    tool(build.compiler)
    outcome = corpus.run(lab, build)
    assert corpus.disagreements(outcome) == [], outcome
    refused_as_pie = build.model == "pie" and build.source.stem in ("thread_locals", "call_once")
    assert bool(outcome.refusal) == (refused_as_pie or build.source.stem == "internal_procedure")


@pytest.mark.parametrize("mode", ["attach", *GUARDS])
def test_the_hosts_names_keep_their_order(lab, mode):
    libs = lab.needing("libruntime.so", "puts")
    destructor = 'extern "C" int puts(const char *); struct S { ~S() { puts("~S"); } };'
    allocator = lab.compile("liballocator.so", "int rand(void) { return 42; }")
    cases = [
        ([lab.cxx("static.o", destructor + 'extern "C" int entry() { static S s; return 42; }')], {}),
        ([calling(lab, "rand.o", "rand")], {"LD_PRELOAD": allocator}),
        (
            [
                lab.compile(
                    "exit.o", "int atexit(void *); void f(void) {} int entry(void) { return atexit(f) + 42; }"
                )
            ],
            {},
        ),
    ]
    for files, variables in cases:
        stock, ours = run(lab, "stock", *files, **variables), run(lab, mode, *files, libs=libs, **variables)
        assert (ours.returncode, ours.stdout) == (stock.returncode, stock.stdout) and stock.returncode == 42


@pytest.mark.parametrize("mode", GUARDS)
def test_the_guard_knows_what_the_jit_defines(lab, mode):
    caller, callee = calling(lab, "caller.o", "answer"), answering(lab, "callee.o")
    for files in ([callee, caller], [caller, f"later:{callee}"], [calling(lab, "a.o", "absolute_answer")]):
        assert (
            run(lab, "stock", *files).returncode == 42 == run(lab, mode, *files, libs="absent.so").returncode
        )


def test_the_search_path_comes_after_a_later_jitdylib(lab):
    files = [calling(lab, "caller.o", "answer"), f"later:{answering(lab, 'callee.o')}"]
    assert run(lab, "guard", *files, libs=answering(lab, "libother.so", value=7)).returncode == 42


@pytest.mark.parametrize("mode", GUARDS)
def test_the_lookup_returns_the_finding(lab, mode):
    module, library = calling(lab, "m.o", "answre"), answering(lab, "libruntime.so")
    assert "Failed to materialize" in run(lab, "stock", module).stderr
    said = run(lab, mode, module, libs=library).stderr
    assert "Failed to materialize" not in said
    assert all(text in said for text in ("error[unresolved-symbol]", "answre", str(library), "answer"))


@pytest.mark.parametrize("mode", GUARDS)
def test_the_guard_serves_libraries_and_archives(lab, mode):
    module = calling(lab, "m.o", "answer")
    members = [
        lab.compile("a.o", "int half(void); int answer(void) { return 2 * half(); }"),
        answering(lab, "b.o", "half", 21),
    ]
    for libs in (
        answering(lab, "libr.so"),
        lab.archive("libr.a", *members),
        lab.archive("thin.a", *members, mode="rcsT"),
    ):
        assert run(lab, mode, module, libs=libs).returncode == 42


def test_attach_refuses_an_archive_by_name(lab):
    archive = lab.archive("libr.a", answering(lab, "a.o"))
    refused = run(lab, "attach", calling(lab, "m.o", "answer"), libs=archive)
    assert refused.returncode == JIT_FAILED and f"{archive} is a static library" in refused.stderr


def test_lazy_compilation(lab):
    ir = """declare i32 @answer() declare i32 @gone()
        define i32 @unused() { %v = call i32 @gone() ret i32 %v }
        define i32 @entry() { %v = call i32 @CALLEE() ret i32 %v }"""
    sound, broken = (lab.write(f"{name}.ll", ir.replace("CALLEE", name)) for name in ("answer", "unused"))
    callee = answering(lab, "callee.o")
    for mode in ("lazy-stock", "lazy-guard", "lazy-c-guard"):
        assert run(lab, mode, sound, callee).returncode == 42
    assert run(lab, "lazy-guard", sound, libs=answering(lab, "libr.so")).returncode == 42
    assert "error[unresolved-symbol]" in run(lab, "lazy-guard", broken, callee).stderr


@pytest.mark.parametrize("callee", ["answer", "atexit"])
def test_the_check_says_what_it_cannot_see(lab, callee):
    said = run(lab, "check", calling(lab, "m.o", callee), answering(lab, "callee.o")).stderr
    assert "cannot see what the JIT itself defines" in said and "symcheck_lljit_guard" in said


def test_the_check_names_thread_locals_that_a_stock_lljit_gets_wrong(lab):
    module = lab.compile("m.o", "__thread int x = 41; int entry(void) { return ++x; }")
    assert run(lab, "stock", module).returncode != 42 == load(lab, module).returncode
    assert "thread-local" in run(lab, "check", module).stderr


def test_thread_locals_across_objects_and_libraries(lab):
    library = lab.compile("libr.so", "__thread int far = 20; void bump(void) { far++; }")
    owner = lab.compile("a.o", "__thread int before = 5, near = 21;")
    source = "extern __thread int far, near; void bump(void); int entry(void) { bump(); return far + near; }"
    assert load(lab, owner, lab.compile("b.o", source), libs=library).returncode == 42


IR = {
    "an intrinsic of the host's CPU": """declare <4 x float> @llvm.x86.sse41.round.ps(<4 x float>, i32)
        declare <8 x float> @llvm.x86.avx.rcp.ps.256(<8 x float>)
        @v = global <8 x float> zeroinitializer
        define i32 @entry() { %a = load volatile <8 x float>, ptr @v
          %b = call <8 x float> @llvm.x86.avx.rcp.ps.256(<8 x float> %a)
          store volatile <8 x float> %b, ptr @v ret i32 42 }""",
    "a thread-local of a program": """@x = dso_local thread_local(localexec) global i32 42
        define i32 @entry() { %v = load i32, ptr @x ret i32 %v }
        !llvm.module.flags = !{!0} !0 = !{i32 7, !"PIE Level", i32 2}""",
}


@pytest.mark.parametrize("case", IR)
def test_ir_that_lli_runs(lab, tool, case):
    module = lab.write("m.ll", IR[case])
    assert lab.run(tool("lli-19"), "--entry-function=entry", module).returncode == 42
    assert lab.ask(module, "--strict").status == 0 and load(lab, module).returncode == 42


def test_ir_that_llvm_aborts_on_does_not_end_the_host(lab):
    ir = "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()\n"
    module = lab.write(
        "m.ll", ir + "define i32 @entry() { %v = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() ret i32 %v }"
    )
    refused = load(lab, module)
    assert refused.returncode == JIT_FAILED and "cannot be compiled" in refused.stderr


def test_ir_from_a_newer_llvm(lab):
    module = lab.write(
        "m.ll",
        'define void @f(ptr novel(none) %p) { ret void }\n!llvm.ident = !{!0}\n!0 = !{!"clang version 99.1"}',
    )
    assert "newer LLVM than symcheck's" in lab.ask(module).said("bad-input")


@pytest.mark.parametrize(
    ("symbol", "project"),
    [("_gfortran_st_write", "libgfortran"), ("_ZGVbN2v_cos", "libmvec"), ("__truncsfbf2", "compiler-rt")],
)
def test_a_compilers_runtime_is_named(lab, symbol, project):
    if symbol.encode() in Path(system_library("libgcc_s.so.1")).read_bytes():
        pytest.skip("this machine has a libgcc that defines it")
    assert project in lab.ask(lab.needing("m.o", symbol)).errors[0]["cause"]


def test_a_member_of_a_static_runtime_that_no_jit_can_link(lab):
    member = lab.compile(
        "s.o", "static __thread int n; int start(void) { return n; }", "-ftls-model=local-exec"
    )
    answer = lab.ask(lab.needing("m.o", "start"), lab.archive("libcudart_static.a", member))
    assert "libcudart.so" in answer.errors[0]["fix"]


def test_crel_relocations_are_refused(lab, tool):
    flags = "-Wa,--crel,--allow-experimental-crel"
    module = lab.needing("m.o", "getpid", flags=[flags], compiler=tool("clang-19"))
    assert lab.ask(module).errors[0]["cause_id"] == "crel-relocations"


def call(loaded, name):
    return ctypes.CFUNCTYPE(ctypes.c_int)(loaded.lookup(name))()


def test_supplied_addresses_come_before_libraries(lab):
    callback = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 42)
    address = ctypes.cast(callback, ctypes.c_void_p).value
    for name in ("callback", "rand"):
        with symcheck.load(calling(lab, f"{name}.o", name), define={name: address}) as loaded:
            assert call(loaded, "entry") == 42
    with pytest.raises(symcheck.InputError, match="no address"):
        symcheck.load(lab / "callback.o", define={"callback": 0})


def test_a_load_builds_on_earlier_ones_and_keeps_them_open(lab):
    caller = calling(lab, "caller.o", "answer")
    with symcheck.load(answering(lab, "callee.o")) as first:
        assert not symcheck.check(caller) and symcheck.check(caller, earlier=first)
        second = symcheck.load(caller, earlier=[first])
    with second:
        assert call(second, "entry") == 42
    with pytest.raises(ValueError, match="closed"):
        symcheck.load(caller, earlier=first)


def test_the_calculator_example(lab):
    library = lab.compile("libr.so", "double half(double x) { return x / 2; }")
    lines = "def twice(x) x * 2\ntwice(sqrt(16)) + half(2)\nhlaf(2)\n1 + 2\n"
    printed = lab.tool(BUILD / "examples/calculator", library, stdin=lines)
    assert (
        printed.startswith("9\nerror[unresolved-symbol]") and "hlaf" in printed and printed.endswith("\n3\n")
    )


def test_the_mlir_example_with_a_library_that_registers_its_symbols(lab, tool):
    engine = BUILD / "examples/mlir-engine"
    if not engine.exists():
        pytest.skip("MLIR is not installed for this LLVM")
    source = """#include <llvm/ADT/StringMap.h>
        static int answer() { return 42; }
        extern "C" void __mlir_execution_engine_init(llvm::StringMap<void *> &names)
        { names["answer"] = (void *)answer; }
        extern "C" void __mlir_execution_engine_destroy() {}"""
    library = lab.cxx(
        "libr.so", source, "-isystem", lab.tool(tool(f"llvm-config-{llvm_major()}"), "--includedir").strip()
    )
    mlir = """llvm.func @F() -> i32
        llvm.func @main() -> i32 { %0 = llvm.call @F() : () -> i32 llvm.return %0 : i32 }"""
    assert lab.tool(engine, lab.write("m.mlir", mlir.replace("F", "answer")), library) == "42\n"
    refused = lab.run(engine, lab.write("m.mlir", mlir.replace("F", "question")), library)
    assert refused.returncode == 1 and "error[unresolved-symbol]" in refused.stderr


def told(lab, case, *files):
    """What each lookup said, and then the guard's report."""
    (lab / "libs").mkdir(exist_ok=True)
    return lab.tool(BUILD / "tests/guard-cases", case, *files).split("\f")


def test_an_executor_in_another_process_is_given_no_address_of_this_one(lab, tool):
    lab.defining("libs/libruntime.so", "runtime")
    module = lab.needing("m.o", "runtime", entry="entry0")
    assert told(lab, "local", module)[0] == "entry0: found"
    executor = tool(f"llvm-jitlink-executor-{llvm_major()}")
    assert "another process" in told(lab, "remote", module, executor)[0]


@pytest.mark.parametrize("case", ["one-by-one", "threads", "pool"])
def test_a_lookup_is_told_its_own_names_alone(lab, case):
    modules = [
        lab.needing(f"{n}.o", f"lost_{n}_a", f"lost_{n}_b", "shared_loss", entry=f"entry{n}")
        for n in range(12)
    ]
    for _ in range(10):
        for number, text in enumerate(told(lab, case, *modules)[:-1]):
            assert set(re.findall(r"lost_\d+_\w|shared_loss", text)) == {
                f"lost_{number}_a",
                f"lost_{number}_b",
                "shared_loss",
            }


def test_the_report_forgets_what_has_since_been_defined(lab):
    first, later = lab.needing("0.o", "extra", entry="entry0"), lab.defining("1.o", "extra", "entry1")
    assert told(lab, "local", first, later)[-1] == "nothing is missing"
    report = told(lab, "local", first, later, lab.needing("2.o", "other", entry="entry2"))[-1]
    assert "other" in report and "extra" not in report


def test_a_library_that_appears_after_a_miss_is_found(lab):
    modules = [lab.needing(f"{n}.o", "late", entry=f"entry{n}") for n in range(2)]
    before, after, _ = told(lab, "local", modules[0], lab.defining("liblate.so", "late").name, modules[1])
    assert "unresolved-symbol" in before and after == "entry1: found"
