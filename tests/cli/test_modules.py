"""Every kind of module, and what only a link can show."""

import random

import pytest
from graphs import JITLINK
from lab import BUILD, LOAD_AND_CALL, MODULE, RUNTIME, SYMCHECK


def test_all_unresolved_names_come_at_once_across_modules(lab):
    first, second = lab.needing("a.o", "x", "shared"), lab.needing("b.o", "y", entry="shared")
    answer = lab.ask(first, second)
    assert answer.unresolved == ["x", "y"] and answer.providers["shared"] == str(second)


def test_weak_needs_and_names_that_the_linker_makes(lab):
    source = """
        extern int maybe __attribute__((weak)); extern char __start_table[], __stop_table[], __dso_handle;
        __attribute__((section("table"), used)) static int row = 1;
        long entry(void) { return (long)&maybe + (__stop_table - __start_table) + (long)&__dso_handle; }"""
    answer = lab.ask(lab.compile("m.o", source, "-mcmodel=large"))
    assert (answer.findings, answer.data["modules"][0]["link"]) == ([], "linked")


def test_a_missing_entry_lists_those_that_exist(lab):
    answer = lab.ask(MODULE, "-L", RUNTIME, "--entry", "add_on")
    assert (
        answer.codes() == {"entry-not-found"} and "  add_one" in answer.finding("entry-not-found")["details"]
    )
    assert lab.ask(lab.needing("m.o", "absent"), "--entry", "entry").codes() == {"unresolved-symbol"}


def test_two_strong_definitions_clash_and_others_merge(lab):
    assert lab.ask(lab.defining("a.o", "f"), lab.defining("b.o", "f")).finding("duplicate-definition")[
        "symbols"
    ] == ["f"]
    inline = "inline int &count() { static int n; return n; } int %s() { return ++count(); }"
    assert lab.ask(lab.cxx("c.o", inline % "c"), lab.cxx("d.o", inline % "d")).findings == []
    assert (
        lab.ask(
            lab.compile("e.o", "int x;", "-fcommon"), lab.compile("f.o", "int x[9];", "-fcommon")
        ).findings
        == []
    )


def test_a_displaced_definition_needs_nothing(lab):
    loser = lab.cxx("b.o", "int gone(); inline int f() { return gone(); } int b() { return f(); }")
    winner = lab.cxx("a.o", "inline int f() { return 1; } int main() { return f(); }")
    assert lab.run("c++", winner, loser).returncode == 0 and lab.ask(winner, loser).findings == []
    assert lab.run("c++", loser, winner).returncode == 1 and lab.ask(loser, winner).unresolved == ["_Z4gonev"]


UNLINKABLE = {
    "static-tls-model": ("static __thread int n; int main(void) { return n++; }", "-ftls-model=local-exec"),
    "ifunc-in-object": (
        'static void *pick(void) { return 0; } int f(void) __attribute__((ifunc("pick")));'
        " int main(void) { return f(); }",
        "-O0",
    ),
    "32-bit-addresses": ("int table[4]; long main(void) { return (long)table; }", "-fno-pic"),
}


@pytest.mark.parametrize("case", UNLINKABLE)
def test_what_a_symbol_table_cannot_show(lab, case):
    module = lab.compile("m.o", *UNLINKABLE[case])
    answer = lab.ask(module)
    assert (answer.codes(), answer.unresolved, answer.stderr) == ({"link-failed"}, [], "")
    assert answer.finding("link-failed")["cause_id"] == case
    assert not JITLINK or lab.run(JITLINK, "-noexec", module).returncode != 0
    assert lab.ask(module, "--no-link").status == 0


def test_what_links_only_by_luck_is_a_warning(lab):
    near = lab.compile("near.o", "extern void *stdout; void *f(void) { return stdout; }", "-fno-PIC", "-fPIE")
    assert lab.ask(near).codes("warning") == {"link-fragile"}
    thread_local = lab.ask(lab.compile("tls.o", "__thread int n; int f(void) { return n; }"), "--strict")
    assert (thread_local.status, thread_local.codes("note")) == (0, {"link-fragile"})


def test_more_sections_than_an_index_holds(lab):
    text = "".join(f'.section .text.f{n},"ax"\n.globl f{n}\nf{n}: ret\n' for n in range(66000))
    module = lab.compile("m.o", text + "jmp late@PLT\n", language="assembler")
    assert lab.ask(module, "--entry", "f65999").unresolved == ["late"]
    assert lab.ask(module, "--entry", "f65999", "--define", "late").findings == []


@pytest.mark.parametrize("mode", ["rcs", "rcS", "rcsT"])
def test_an_archive_gives_only_the_members_that_are_pulled_in(lab, mode):
    lab.needing("used.o", "helper", "lacking", entry="used")
    lab.defining("helper.o", "helper")
    lab.needing("a_member_with_a_long_name.o", "never", entry="idle")
    archive = lab.archive("libx.a", "helper.o", "used.o", "a_member_with_a_long_name.o", mode=mode)
    lab.needing("m.o", "used", entry="main")
    linker = lab.run(
        "cc", "m.o", lab.archive("libreal.a", "helper.o", "used.o", "a_member_with_a_long_name.o")
    ).stderr
    assert "lacking" in linker and "never" not in linker
    assert lab.ask("m.o", "-L", archive).unresolved == ["lacking"]
    assert lab.ask(archive).unresolved == ["lacking", "never"]


IR = """
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @never_called()
define i128 @f(ptr %to, ptr %from, i64 %size, i128 %a, i128 %b) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  %q = udiv i128 %a, %b
  ret i128 %q
}"""


def test_ir_needs_the_calls_that_code_generation_adds(lab, tool):
    lab.tool(tool("llvm-as-19", "llvm-as"), lab.write("m.ll", IR), "-o", "m.bc")
    for module in ("m.ll", "m.bc"):
        assert lab.ask(module, "--host", "none").unresolved == ["__udivti3", "memcpy"]
        assert lab.ask(module, "--entry", "f").status == 0
    assert lab.ask(lab.write("bad.ll", "define oops")).status == 2


LOADABLE = {
    "exceptions": "int main() { try { throw 7; } catch (int thrown) { return thrown; } }",
    "static objects": "#include <string>\nstd::string name(7, 'x');\nint main() { return name.size(); }",
}


@pytest.mark.parametrize("case", LOADABLE)
@pytest.mark.parametrize("name", ["m.o", "m.so"])
def test_loaded_cxx_runs_as_a_program_would(lab, case, name):
    assert lab.run(LOAD_AND_CALL, "", lab.cxx(name, LOADABLE[case])).returncode == 7


def test_a_check_runs_no_code(lab):
    fixtures = BUILD / "fixtures"
    shared = lab.compile("m.so", "", fixtures / "lifecycle.o")
    for module in (fixtures / "lifecycle.o", shared):
        assert lab.ask(module, "-L", fixtures / "libwitness.so", WITNESS="ran").status == 0
    assert lab.ask("scan", fixtures, WITNESS="ran").data["modules"]
    assert not (lab / "ran").exists()
    assert not lab.loader_error(fixtures / "libwitness.so", shared, WITNESS="ran") and (lab / "ran").exists()


def test_no_damaged_object_ends_the_process(lab):
    chance, original, endings = random.Random(1), MODULE.read_bytes(), set()
    for _ in range(400):
        data = bytearray(original)
        for _ in range(2):
            data[chance.randrange(len(data) // 2, len(data))] = chance.randrange(256)
        process = lab.run(
            SYMCHECK, lab.write("m.o", bytes(data)), "-L", RUNTIME, "--timeout", "5", "--format", "json"
        )
        assert process.returncode in (0, 1, 2) and not process.stderr
        endings.add(process.returncode)
    assert endings == {0, 1, 2}
