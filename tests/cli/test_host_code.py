"""Host code for another processor, with qemu as the judge; and device code among a module's data."""

import json
import signal

import pytest
from lab import SYMCHECK

LOOP = "int values[256]; int entry(void) { for (int i = 0; i < 256; i++) values[i] *= i; return 0; }"
DISPATCHING = """int wide(void) { __asm__("vpaddd %zmm0,%zmm0,%zmm0"); return 0; }
int entry(void) { __builtin_cpu_init(); return __builtin_cpu_supports("avx512f") ? wide() : 0; }"""
PTX = r"//\n.version 8.5\n.target sm_86\n.address_size 64\n.visible .entry k() { ret; }\n"


@pytest.fixture
def node(lab, tool):
    """Runs a command on an emulated processor."""
    return lambda processor, *command: lab.run(tool("qemu-x86_64"), "-cpu", processor, *command)


def snapshot_with(lab, level):
    lab.tool(SYMCHECK, "snapshot", "--no-probe", "-o", "node.json")
    data = json.loads((lab / "node.json").read_text())
    data["hwcaps"] = [f"x86-64-v{each}" for each in range(level, 1, -1)]
    return lab.write("node.json", json.dumps(data))


@pytest.mark.parametrize("name", ["m.o", "m.so"])
@pytest.mark.parametrize("processor, level", [("EPYC-Rome", 3), ("Nehalem", 2)])
def test_each_level_on_each_processor(lab, node, name, processor, level):
    snapshot, outcomes = snapshot_with(lab, level), set()
    for march in ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"):
        module = lab.compile("m.o", LOOP, "-O3", "-fPIC", f"-march={march}")
        if name != "m.o":
            # As a JIT links it: without a SONAME.
            lab.tool("cc", "-shared", module, "-o", name)
            module = lab / name
        program = lab.compile(
            "main", "int entry(); int main() { return entry(); }", module, "-Wl,-rpath,$ORIGIN"
        )
        dies = node(processor, program).returncode == -signal.SIGILL
        answer = lab.ask(module, "--target", snapshot)
        assert (answer.status, answer.codes("warning")) == (dies, set()), march
        outcomes.add(dies)
    assert outcomes == {True, False} and answer.cause("instructions-beyond-processor")["level"] == "x86-64-v4"


def test_code_that_picks_by_the_processor_is_a_note_unless_it_says_what_it_needs(lab, node):
    snapshot = snapshot_with(lab, 3)
    library = lab.compile("m.so", DISPATCHING, "-O3")
    program = lab.compile(
        "main", "int entry(); int main() { return entry(); }", library, "-Wl,-rpath,$ORIGIN"
    )
    assert node("EPYC-Rome", program).returncode == 0
    answer = lab.ask(library, "--target", snapshot, "--strict")
    assert answer.status == 0 and answer.cause("instructions-not-read")
    stating = lab.compile(
        "m.o", "int cpu_kind(void) { return 1; }", "-march=x86-64-v4", "-mneeded", "-fcf-protection"
    )
    assert (
        lab.ask(stating, "--target", snapshot).cause("instructions-beyond-processor")["severity"] == "error"
    )


def test_a_library_whose_program_may_ask_for_the_processor_is_a_warning(lab, node):
    lab.compile("libwide.so", LOOP, "-O3", "-march=x86-64-v4")
    source = """#include <dlfcn.h>
    int main() { return __builtin_cpu_supports("avx512f") && !dlopen("./libwide.so", RTLD_NOW); }"""
    assert node("EPYC-Rome", lab.compile("main", source)).returncode == 0
    answer = lab.ask("libwide.so", "--target", snapshot_with(lab, 3))
    assert answer.cause("instructions-beyond-processor")["severity"] == "warning"


def test_an_installed_library_is_left_to_its_note(lab):
    library = lab.compile("m.so", LOOP, "-O3", "-march=x86-64-v4")
    site = lab.install("p", "1", {"p/m.so": library.read_bytes()})
    for command in (["scan", site], [site / "p/m.so"]):
        assert "instructions-beyond" not in repr(lab.ask(*command, "--target", snapshot_with(lab, 3)))


@pytest.mark.parametrize("name", ["m.o", "m.so"])
def test_embedded_ptx_is_judged_as_the_file_is(lab, name):
    module = lab.compile(name, f'const char other[] = "x", source[] = "{PTX}";')
    loose = lab.write("k.ptx", PTX.replace(r"\n", "\n"))
    verdicts = []
    for arch, driver in (("sm_75", "580"), ("sm_86", "535"), ("sm_90", "580")):
        codes = [lab.ask(each, "--arch", arch, "--driver", driver).codes() for each in (module, loose)]
        assert codes[0] == codes[1]
        verdicts.append(codes[0])
    assert verdicts == [{"no-kernel-image"}, {"ptx-too-new"}, set()]


def test_a_template_for_ptx_is_no_device_code_and_the_last_line_says_so(lab):
    module = lab.compile(
        "m.o", r'char a[] = ".version %d.%d\n.target sm_%d\n.entry %s() {}", b[] = ".version 8.5";'
    )
    for command in ([module], ["scan", module]):
        assert "no device code" in lab.tool(SYMCHECK, *command, "--arch", "sm_75").splitlines()[-1]
        assert "no device code" not in lab.tool(SYMCHECK, *command)


@pytest.mark.parametrize(
    "instruction",
    [
        "tilerelease",
        "vaddph %zmm0,%zmm0,%zmm0",
        "vfmaddps %xmm0,%xmm0,%xmm0,%xmm0",
        "{vex} vpdpbusd %ymm0,%ymm0,%ymm0",
    ],
)
def test_an_extension_outside_the_levels_is_judged_as_this_processor_runs_it(lab, instruction):
    module = lab.compile("m.o", f'int main(void) {{ __asm__("{instruction}"); return 0; }}')
    lab.tool("cc", module, "-o", "program")
    answer = lab.ask(module)
    assert (lab.run("./program").returncode != 0) == ("library-unusable" in repr(answer)), answer
