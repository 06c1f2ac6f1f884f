"""A check that passes means that the load works. The static linker, objdump and ptxas are the judges."""

import re
import sys

import pytest
import static_libraries
from lab import BUILD, IS_THOROUGH, LOAD_AND_CALL, PYTHON_PACKAGE, Lab, system_library

# Each is one way in which -fPIE code may reach a library's variable. `far` is 40, and `far_call` gives 42.
ACCESSES = {
    "read": "mov far(%rip), %eax; add $2, %eax",
    "with an immediate": "addl $2, far(%rip); mov far(%rip), %eax",
    "an offset, in 16 bits": "movw $42, far+2(%rip); movzwl far+2(%rip), %eax",
    "the flags": "xor %eax, %eax; cmpl $40, far(%rip); mov far(%rip), %ecx; sete %al; add $41, %eax",
    "the red zone": "movl $2, -128(%rsp); movl $0, -8(%rsp); mov far(%rip), %eax;"
    "add -128(%rsp), %eax; add -8(%rsp), %eax",
    "each register": "push %rbp; mov $1, %esi; mov $1, %edi; mov far(%rip), %ebp;"
    "lea (%rbp,%rsi), %eax; add %edi, %eax; pop %rbp",
    "an address": "lea far(%rip), %r9; mov (%r9), %eax; add $2, %eax",
    "a lock": "mov $2, %eax; lock xadd %eax, far(%rip); mov far(%rip), %eax",
    "SSE": "movd far(%rip), %xmm5; movd %xmm5, %eax; add $2, %eax",
    "BMI": "push %rbp; mov $0, %ebp; andn far(%rip), %ebp, %esi; lea 2(%rsi), %eax; pop %rbp",
    "a push": "pushq far(%rip); pop %rax; add $2, %eax",
    "a call": "push %rax; call *far_call(%rip); pop %rcx",
    "a jump": "jmp *far_call(%rip)",
    "an old assembler's call": "push %rax; .byte 0xe8; .long answer - . - 4; pop %rcx",
}


@pytest.fixture(scope="module")
def far_library(tmp_path_factory):
    source = "long far = 40; int answer(void) { return 42; } int (*far_call)(void) = answer;"
    return Lab(tmp_path_factory.mktemp("far")).compile("libfar.so", source)


def assembled(lab, code):
    source = f'.globl entry; .type entry, @function; entry: {code}; ret; .section .note.GNU-stack, ""\n'
    return lab.compile("m.o", source, language="assembler")


@pytest.mark.parametrize("access", ACCESSES)
def test_code_for_a_program_reaches_a_librarys_data(lab, far_library, access):
    module = assembled(lab, ACCESSES[access])
    main = "int entry(void); int main(void) { return entry(); }"
    linked = lab.compile("linked", main, module, far_library, "-no-pie", f"-Wl,-rpath,{far_library.parent}")
    assert lab.ask(module, "-L", far_library).status == 0
    loaded = lab.run(LOAD_AND_CALL, far_library, module, ENTRY="entry")
    assert loaded.returncode == lab.run(linked).returncode == 42


@pytest.mark.parametrize("code", ["cmp far(%rip), %rsp", "ret; .data; .long far - .; .text"])
def test_what_links_only_at_some_addresses_fails_the_check(lab, far_library, code):
    module = assembled(lab, f"{code}; .data; .globl kept; kept: .text")
    assert lab.ask(module, "-L", far_library).errors[0]["cause_id"] == "32-bit-addresses"


def test_a_module_reads_the_stdout_of_the_time_of_its_call(lab):
    lab.compile("libswap.so", '#include <stdio.h>\nvoid swap(void) { stdout = fopen("captured", "w"); }')
    source = (
        '#include <stdio.h>\nvoid swap(void); int entry(void) { swap(); return fputs("hello", stdout) < 0; }'
    )
    module = lab.compile("m.o", source, "-O1", "-fPIE")
    assert lab.tool(LOAD_AND_CALL, "./libswap.so", module, ENTRY="entry") == ""
    assert (lab / "captured").read_text() == "hello"


@pytest.mark.parametrize(
    "archive",
    [
        each
        for each in static_libraries.archives()
        if IS_THOROUGH or each.stem in ("libbz2", "libdw", "liblzma")
    ],
    ids=lambda archive: archive.name,
)
def test_the_check_of_a_real_archive_agrees_with_its_load(lab, archive):
    for module in filter(None, (archive, static_libraries.merged(lab, archive))):
        cause, loads = static_libraries.verdicts(lab, module, static_libraries.dependencies(lab, archive))
        assert loads == (cause is None) and (loads or archive.stem not in ("libbz2", "liblzma"))


@pytest.mark.parametrize(
    "name", ["libm.so.6", "libmvec.so.1", *["libc.so.6", "libstdc++.so.6"] * IS_THOROUGH]
)
def test_instructions_are_as_long_as_objdump_has_them(lab, name):
    listing = lab.tool("objdump", "-d", "-j.text", "--insn-width=15", system_library(name))
    # objdump joins FWAIT with the instruction after it.
    expected = sorted(
        {code.replace(" ", "") for code in re.findall(r":\t((?!9b)[0-9a-f ]+)\t(?!\(bad)", listing)}
    )
    sizes = lab.tool(BUILD / "tests/x86-sizes", stdin="\n".join(expected)).split()
    assert len(expected) > 1000
    assert [code for code, size in zip(expected, sizes, strict=True) if len(code) != 2 * int(size)] == []


def test_a_section_that_only_its_bounds_reach_is_kept_whole_or_refused(lab):
    row = '__attribute__((section("rows"), used)) static int row = 41;'
    source = "extern int __start_rows[], __stop_rows[];"
    source += "int entry(void) { return *__start_rows + (__stop_rows - __start_rows); }"
    module, other = lab.compile("m.o", row + source), lab.compile("other.o", row)
    linked = lab.compile("linked", "int entry(void); int main(void) { return entry(); }", module)
    assert lab.run(LOAD_AND_CALL, "", module, ENTRY="entry").returncode == lab.run(linked).returncode == 42
    assert lab.ask(module, other).errors[0]["cause_id"] == "section-bounds-across-objects"


def test_a_library_stays_open_under_its_threads(lab):
    source = """#include <pthread.h>
        static void *spin(void *none) { for (;;); }
        int start(void) { pthread_t thread; return pthread_create(&thread, 0, spin, 0); }"""
    library, module = lab.compile("libpool.so", source), lab.needing("m.o", "start")
    script = f"import symcheck; m = symcheck.load('{module}', libs='{library}'); m.close()\n"
    script += "print('libpool' in open('/proc/self/maps').read())"
    assert lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE).startswith("True")


def test_a_library_whose_names_were_zeroed_is_damaged(lab):
    data = lab.needing("libm.so", "getpid").read_bytes()
    start, end = data.index(b"\0__gmon_start__"), data.index(b"GLIBC_2")
    library = lab.write("libm.so", data[:start] + bytes(end - start) + data[end:])
    assert lab.loader_error(library) and "broken file" in repr(lab.ask(library))


def test_an_entry_that_is_a_variable_is_a_warning(lab):
    for name in ("m.o", "m.so"):
        answer = lab.ask(lab.compile(name, "int add_one = 3;"), "--entry", "add_one")
        assert answer.cause("entry-is-data")["severity"] == "warning"


def test_a_link_that_runs_out_of_time_leaves_the_verdict_on_the_symbols(lab):
    # The assembler works on this for longer than the limit, on any machine.
    slow = r'call void asm sideeffect ".rept 2000\0A.rept 2000\0A.rept 2000\0A.endr\0A.endr\0A.endr", ""()'
    ir = f"declare i32 @NAME() define i32 @entry() {{ {slow} %v = call i32 @NAME() ret i32 %v }}"
    sound = lab.ask(lab.write("m.ll", ir.replace("NAME", "getpid")), "--timeout", "1")
    warning = sound.cause("link-timed-out")
    assert (sound.status, warning["severity"]) == (0, "warning")
    assert "--timeout" in warning["fix"] and "--no-link" in warning["fix"]
    broken = lab.write("m.ll", ir.replace("NAME", "nowhere"))
    assert lab.ask(broken, "--timeout", "1").unresolved == ["nowhere"]
    assert lab.ask(broken, "--no-link").codes() == {"unresolved-symbol"}


def test_without_the_link_ir_has_the_needs_that_it_has_with_it(lab, tool):
    ir = r"""declare i32 @unused() declare i32 @of_dropped() declare i32 @"\01gone"()
        declare extern_weak i32 @maybe()
        define available_externally i32 @getpid() { %v = call i32 @of_dropped() ret i32 %v }
        @table = global [2 x ptr] [ptr @maybe, ptr @getpid]
        define i32 @entry() { %v = call i32 @"\01gone"() ret i32 %v }"""
    in_assembly = 'module asm ".globl gone; gone: ret"\ndeclare void @gone() @p = global ptr @gone'
    for text, missing in ((ir, ["gone"]), (in_assembly, [])):
        lab.tool(tool("llvm-as-19"), lab.write("m.ll", text))
        for module in ("m.ll", "m.bc"):
            assert lab.ask(module, "--no-link").unresolved == lab.ask(module).unresolved == missing


def test_an_installed_library_that_defines_the_name_is_named(lab):
    # Its own function is spelled nearly the same.
    module = lab.needing("m.o", "zlibVersion", "lzma_version_number", entry="zlibversion")
    answer = lab.ask(module)
    assert {finding["cause_id"] for finding in answer.errors} == {"provider-installed"}
    libraries = [finding["library"] for finding in answer.errors]
    assert sorted(re.search(r"lib\w+(?=\.so)", path)[0] for path in libraries) == ["liblzma", "libz"]
    assert lab.ask(module, "-L", ":".join(libraries)).status == 0


def test_a_library_of_the_environment_is_named_with_a_checked_fix(lab):
    lab.install("p", "1", {"p.py": ""})
    library = lab.defining("venv/lib/libown.so.1", "only_in_the_environment")
    finding = lab.ask(lab.needing("m/m.o", "only_in_the_environment"), "--prefix", "venv").errors[0]
    assert str(library) in finding["fix"] and finding["checked"]


def test_a_cache_entry_is_judged_as_its_host_loads_it(lab):
    host = lab.defining("venv/lib/libpocl.so.2", "pocl_run")
    lab.install("pyopencl", "1", {"pyopencl.py": ""})
    lab.install("other", "1", {"other.py": ""}, prefix="bare")
    lab.needing("cache/EP/KC/k/1-1-1/k.so", "pocl_run", flags=[host])
    lab.write("cache/EP/KC/program.bc", "")
    assert lab.ask("scan", "cache", "--prefix", "venv", "--strict").status == 0
    unknown = lab.ask("scan", "cache")
    assert unknown.status == 0 and unknown.cause("cache-host-unknown")["severity"] == "warning"
    assert lab.ask("scan", "cache", "--prefix", "bare").codes() == {"dependency-not-found"}


SHARED_MEMORY = [
    ("sm_80", "", ".shared .align 4 .b8 t[49152];"),
    ("sm_80", "", ".shared .align 4 .b8 t[49156];"),
    ("sm_90", "", ".shared .b8 t[65536];"),
    ("sm_90a", "", ".shared .b8 t[65536];"),
    ("sm_90a", "", ".shared .b8 t[240000];"),
    ("sm_100f", "", ".shared .b8 t[65536];"),
    ("sm_80", "", ".shared .f32 t[8192]; .shared .u16 u[4096], w[8192];"),
    ("sm_80", ".shared .v2.f32 t[64][64];", ".shared .f16 u[10000];"),
    ("sm_80", ".shared .b8 unused[65536]; .extern .shared .b8 dynamic[];", ".shared .b8 t[4];"),
    ("sm_80", ".entry other() { .shared .b8 u[40000]; ret; }", ".shared .b8 t[40000];"),
]


@pytest.mark.parametrize("target, of_module, of_kernel", SHARED_MEMORY)
def test_static_shared_memory_has_the_limit_of_ptxas(lab, tool, target, of_module, of_kernel):
    ptx = lab.write(
        "k.ptx",
        f""".version 8.8\n.target {target}\n.address_size 64\n{of_module}
        .visible .entry k(.param .u64 .ptr .shared .align 8 p) {{ {of_kernel} .reg .u64 a; .reg .u32 v;
        ld.param.u64 a, [p]; ld.volatile.shared.u32 v, [t]; st.global.u32 [a], v; ret; }}\n""",
    )
    said = lab.run(tool("ptxas"), "-arch", target, ptx, "-o", "k.cubin")
    assert said.returncode == 0 or "too much shared data" in said.stderr
    answer = lab.ask(ptx, "--arch", target.rstrip("af"), "--driver", "580")
    assert answer.codes() == ({"launch-rejected"} if said.returncode else set())
