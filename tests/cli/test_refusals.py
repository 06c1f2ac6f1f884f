"""What the loader refuses although every name resolves. glibc gives each verdict."""

import os

import pytest
from lab import OPENER, SYMCHECK, Answer

CALLS_LIBC = 'int puts(const char *); void *self = &self; int f(void) { return puts(""); }'
STATIC_TLS = "__thread char own[{}]; char *f(void) {{ return own; }}"
CASES = {
    "much static TLS": (STATIC_TLS.format(1 << 20), "-ftls-model=initial-exec"),
    "little static TLS": (STATIC_TLS.format(64), "-ftls-model=initial-exec"),
    "much dynamic TLS": (STATIC_TLS.format(1 << 20), "-ftls-model=global-dynamic"),
    "nodlopen": (CALLS_LIBC, "-Wl,-z,nodlopen"),
    "small pages": (CALLS_LIBC, "-Wl,-z,max-page-size=256,-z,common-page-size=256"),
    "large pages": (CALLS_LIBC, "-Wl,-z,max-page-size=0x200000"),
    "ISA level 4": (CALLS_LIBC, "-Wl,-z,x86-64-v4"),
    "executable stack": (CALLS_LIBC, "-Wl,-z,execstack"),
    "DT_RELR with its version": (CALLS_LIBC, "-Wl,-z,pack-relative-relocs"),
    "DT_RELR without": (CALLS_LIBC, "-fuse-ld=lld", "-B/usr/lib/llvm-19/bin", "-Wl,--pack-dyn-relocs=relr"),
    "an absent filtee": (CALLS_LIBC, "-Wl,--filter,libabsent.so"),
    "an absent auxiliary": (CALLS_LIBC, "-Wl,--auxiliary,libabsent.so"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_is_the_loaders(lab, case):
    library = lab.compile("libodd.so", *CASES[case])
    for module in (library, lab.needing("user.so", "f", flags=[library, "-Wl,-rpath,$ORIGIN"])):
        assert bool(lab.ask(module).status) == bool(lab.loader_error(module))
    program = lab.compile("program", "int main(void) { return 0; }", library, "-Wl,-rpath,$ORIGIN")
    assert bool(lab.ask(program).status) == bool(lab.run(program).returncode)


def test_a_version_need_whose_library_was_taken_out(lab, tool):
    gone = lab.versioned("libgone.so", V1=["f"])
    module = lab.compile("m.so", "__attribute__((weak)) int f(void); int g(void) { return f(); }", gone)
    lab.tool(tool("patchelf"), "--remove-needed", gone.name, module)
    assert "Inconsistency" in lab.loader_error(module) and lab.ask(module).codes() == {"library-unusable"}


@pytest.mark.parametrize("kind", ["-no-pie", "-pie"])
@pytest.mark.parametrize("symbols", [10, 300, 3000])
def test_a_program_whose_tables_patchelf_moved(lab, tool, kind, symbols):
    source = "".join(f"int exported_number_{i};" for i in range(symbols)) + "int main(void) { return 0; }"
    program = lab.compile("program", source, kind, "-rdynamic")
    library = lab.defining("added/libadded.so", "f")
    lab.tool(tool("patchelf"), "--add-needed", library.name, program)
    assert library.name in lab.run(program).stderr
    assert [error["subject"] for error in lab.ask(program).errors] == [library.name]
    lab.tool(tool("patchelf"), "--set-rpath", "$ORIGIN/added", program)
    assert lab.run(program).returncode == 0 and lab.ask(program).findings == []


def test_a_noexec_mount(lab):
    module = lab.defining("cache/m.so", "f")
    mounted = ["unshare", "--mount", "sh", "-c", 'mount --bind -o noexec cache cache && exec "$@"', "-"]
    if os.geteuid() != 0 or lab.run(*mounted, "true").returncode:
        pytest.skip("mounting needs root")
    assert "failed to map segment" in lab.run(*mounted, OPENER, module).stdout
    for command in ([module], ["scan", "cache"]):
        assert (
            "noexec" in Answer(lab.run(*mounted, SYMCHECK, *command, "--format", "json")).errors[0]["cause"]
        )
    assert lab.ask(module).status == 0


def test_a_library_that_only_returns_constants_is_no_stub(lab):
    library = lab.defining("libanswer.so", "answer", "other", flags=["-O2"])
    module = lab.needing("m.so", "answer", flags=[library, "-Wl,-rpath,$ORIGIN"])
    assert not lab.loader_error(module) and lab.ask(module).findings == []
