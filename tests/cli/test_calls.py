"""A name that resolves, and is not what the caller takes it for."""

import random
import signal

import pytest
import signatures
from lab import LOAD_AND_CALL, system_library


def blamed(answer):
    return {each["function"] for each in answer.findings if each["cause_id"] == "signatures-differ"}


def build(lab, name, source, form):
    compiler, *flags = form.split()
    if name.endswith(".ll"):
        flags += ["-S", "-emit-llvm"]
    return lab.compile(name, source, *flags, compiler=compiler)


@pytest.mark.parametrize(
    "module, how, provider, provider_how",
    [
        ("m.o", "gcc -g", "libp.so", "gcc -g -O2"),
        ("m.o", "gcc -gdwarf-4 -O2 -gz -fno-plt", "p.o", "clang-19 -g"),
        ("m.o", "clang-19 -g -O1", "libp.so", "clang-19 -g -O2 -gz"),
        ("libm1.so", "gcc -g -O2", "libp.so", "gcc -g -O2 -flto"),
        ("m.ll", "clang-19", "libp.so", "gcc -g"),
        ("m.o", "gcc -g", "p.ll", "clang-19 -O1"),
    ],
)
def test_random_signatures(lab, tool, module, how, provider, provider_how):
    tool("clang-19")
    pairs = signatures.functions(random.Random(how + provider_how), 300)
    files = (
        build(lab, module, signatures.caller(pairs), how),
        build(lab, provider, signatures.provider(pairs), provider_how),
    )
    found, wanted = blamed(lab.ask(*files)), signatures.differing(pairs)
    # IR has lowered the struct to a double, which is no float.
    lowered = {
        name
        for name, sides in pairs.items()
        if ".ll" in module + provider and "struct wide" in sides[0] + sides[1]
    }
    assert wanted <= found <= wanted | lowered and 100 < len(wanted) < 250


def test_a_scan_says_of_a_named_shared_object_what_a_check_says(lab):
    library = lab.compile("deploy/libp.so", "int half(double x) { return x / 2; }", "-g")
    source = "int half(int); int entry(void) { return half(84); }"
    module = lab.compile("deploy/m.so", source, "-g", "-O1", library, "-Wl,-rpath,$ORIGIN")
    for command in (["check", module], ["scan", module]):
        assert blamed(lab.ask(*command)) == {"half"}


def test_a_finding_has_both_signatures_and_the_call_goes_wrong(lab):
    module = lab.compile("m.o", "int half(int); int entry(void) { return half(84); }", "-g")
    library = lab.compile("libp.so", "int half(double x) { return x / 2; }", "-g")
    finding = lab.ask(module, "-L", library).cause("signatures-differ")
    assert (finding["called_as"], finding["defined_as"]) == ("int half(int)", "int half(double)")
    assert "half" in lab.run(LOAD_AND_CALL, library, module, ENTRY="entry").stderr
    assert (
        lab.run(
            lab.compile(
                "main", "int entry(); int main() { return entry(); }", module, library, "-Wl,-rpath,$ORIGIN"
            )
        ).returncode
        != 42
    )


@pytest.mark.parametrize(
    "caller, flags, definition, definition_flags",
    [
        ("int f(int); int entry() { return f(1); }", "-g0", "int f(double x) { return 1; }", "-g"),
        ("int f(int); int entry() { return f(1); }", "-g", "int f(double x) { return 1; }", "-g0"),
        ("int f(int); int entry() { return f(1); }", "-g", "int f(int x) { return 1; }", "-g1"),
        ("int f(int); int entry() { return f(1); }", "-g1", "int f(int x) { return 1; }", "-g"),
        ("int f(); int entry() { return f(1, 2.0); }", "-g", "int f(int x, double y) { return 1; }", "-g"),
        ("int f(double); int entry() { return f(1); }", "-g", "int f(x) float x; { return 1; }", "-g"),
        ("int f(int, ...); int entry() { return f(1, 2); }", "-g", "int f(int x, int y) { return 1; }", "-g"),
        ("void f(void); void *entry() { return f; }", "-g", "int f(int x) { return 1; }", "-g"),
        (
            "void f(void *, int); void entry() { f(0, 1); }",
            "-g",
            "struct s { long a[3]; } f(int x) { }",
            "-g",
        ),
    ],
)
def test_without_evidence_nothing_is_claimed(lab, caller, flags, definition, definition_flags):
    assert (
        lab.ask(
            lab.compile("m.o", caller, flags), "-L", lab.compile("libp.so", definition, definition_flags)
        ).status
        == 0
    )


def test_a_library_of_cxx_with_a_c_interface(lab):
    library = lab.cxx("libp.so", 'namespace n { extern "C" int f(int &, double) { return 1; } }', "-g")
    for parameters, status in (("void *, double", 0), ("void *, long", 1)):
        module = lab.compile("m.o", f"int f({parameters}); int entry(void) {{ return f(0, 0); }}", "-g")
        assert lab.ask(module, "-L", library).status == status


@pytest.mark.parametrize("module, provider", [("m.o", "libp.so"), ("m.o", "p.o"), ("libm1.so", "libp.so")])
def test_a_call_to_data(lab, module, provider):
    files = lab.needing(module, "table"), lab.compile(provider, "int table[4] = {1};")
    program = lab.compile("main", "int entry(); int main() { return entry(); }", *files, "-Wl,-rpath,$ORIGIN")
    assert lab.run(program).returncode == -signal.SIGSEGV
    assert lab.ask(*files).cause("call-to-data")["function"] == "table"


def test_a_call_to_a_variable_of_libc_and_code_that_is_typed_as_data(lab):
    assert (
        lab.ask(lab.needing("m.o", "environ"))
        .cause("call-to-data")["provider"]
        .endswith(system_library("libc.so.6")[-9:])
    )
    code = lab.compile("libp.so", ".text\n.globl f\n.type f, %object\nf: ret\n", language="assembler")
    assert lab.ask(lab.needing("n.o", "f"), "-L", code).status == 0
