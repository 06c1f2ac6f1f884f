"""glibc's rules, and the causes behind a shared object's failure. glibc gives each expected verdict."""

import pytest
from graphs import JITLINK, LibraryGraph, ObjectGraph, judge
from lab import IS_THOROUGH, SITE, as_aarch64, drop_section_headers, system_library
from ldd_survey import disagreement, shared_objects


def agrees(lab, module, *options, **variables):
    answer = lab.ask(module, *options, **variables)
    assert bool(answer.status) == bool(lab.loader_error(module, **variables)), answer
    return answer


@pytest.mark.parametrize("kind", [LibraryGraph, ObjectGraph])
@pytest.mark.parametrize("first", [0, 50, 100] if IS_THOROUGH else [0])
def test_random_graphs_agree_with_the_real_linkers(kind, first):
    if kind is ObjectGraph and not JITLINK:
        pytest.skip("llvm-jitlink is not installed")
    assert {judge((kind, seed)) for seed in range(first, first + 50)} == {"loads", "fails"}


def test_this_machines_libraries_agree_with_ldd():
    paths = list(shared_objects(["/usr/lib/x86_64-linux-gnu"]))[::8]
    assert paths and list(filter(None, map(disagreement, paths))) == []


def test_an_older_toolkit_before_the_wheels_own_copy(lab):
    good = lab.versioned("wheel/nvjitlink/libnvJitLink.so.12", V12=["complete_12_1", "complete_12_4"])
    bad = lab.versioned("toolkit/libnvJitLink.so.12", V12=["complete_12_1"])
    module = lab.needing(
        "wheel/cusparse/libcusparse.so.12",
        "complete_12_4",
        flags=[good, "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../nvjitlink"],
    )
    path = f"/opt/other:{bad.parent}"
    finding = agrees(lab, module, LD_LIBRARY_PATH=path).finding("unresolved-symbol")
    assert all(part in finding["cause"] for part in (str(good), str(bad), "LD_LIBRARY_PATH"))
    assert finding["fix"] == "export LD_LIBRARY_PATH=/opt/other"
    assert not lab.loader_error(module, LD_LIBRARY_PATH="/opt/other")


def test_a_dependency_that_is_too_old_with_no_good_copy(lab):
    module = lab.needing(
        "m.so", "new", flags=[lab.versioned("lib/libdep.so", V1=["old", "new"]), "-Wl,-rpath,$ORIGIN/lib"]
    )
    lab.versioned("lib/libdep.so", V1=["old"])
    cause = agrees(lab, module).finding("unresolved-symbol")["cause"]
    assert "libdep.so" in cause and "too old" in cause and "m.so" in cause


def test_a_look_alike_stub(lab):
    stub = lab.defining("lib/libcudart_stub.so", "cudaMalloc")
    assert (
        "stub"
        in lab.ask(lab.needing("m.o", "cudaDeviceReset"), "-L", stub).finding("unresolved-symbol")["cause"]
    )


def test_an_environments_own_libstdcxx_is_too_old(lab):
    module = lab.cxx("m.so", "#include <string>\nstd::string twice(std::string s) { return s + s; }")
    lab.versioned("env/lib/libstdc++.so.6", GLIBCXX_3_dot_4=["a"], GLIBCXX_3_dot_4_dot_9=["b"])
    finding = agrees(lab, module, LD_LIBRARY_PATH=lab / "env/lib").finding("version-not-found")
    assert "the highest it has is GLIBCXX_3.4.9" in finding["cause"] and "GLIBCXX_3.4.2" in finding["cause"]
    assert lab.passes_after(finding["fix"], module, LD_LIBRARY_PATH=lab / "env/lib")


def test_glibc_is_too_old(lab):
    libc = lab.versioned("future/libc.so.6", GLIBC_2_dot_99=["novel"])
    module = lab.needing("kernels/m.so", "novel", flags=["-nostdlib", libc])
    said = agrees(lab, module).said("version-not-found")
    assert "glibc 2.99 or later" in said and "the highest it has is GLIBC_2." in said


def test_a_provider_that_cannot_be_opened_provides_nothing(lab):
    deep = lab.defining("hidden/libdeep.so", "deep")
    middle = lab.needing("lib/libmiddle.so", "deep", entry="middle", flags=[deep])
    provider = lab.needing("lib/libtop.so", "middle", entry="top", flags=[middle, "-Wl,-rpath,$ORIGIN"])
    answer = lab.ask(lab.needing("m.o", "top"), "-L", provider)
    assert "libdeep.so" in lab.loader_error(provider) and answer.unresolved == ["top"]
    assert f"libtop.so -> {middle} -> libdeep.so" in answer.said("dependency-not-found")


OLD_ABI = "-D_GLIBCXX_USE_CXX11_ABI=0"
NEARLY = {
    "string ABI": (
        "#include <string>\nint f(std::string); int g() { return f({}); }",
        "#include <string>\nint f(std::string) { return 1; }",
        ["_GLIBCXX_USE_CXX11_ABI", "__cxx11"],
    ),
    "signature": ("int f(int); int g() { return f(1); }", "int f(long) { return 1; }", ["f(int)", "f(long)"]),
    "C needed": (
        'extern "C" int launch(); int g() { return launch(); }',
        "int launch() { return 1; }",
        ["linkage", "launch()"],
    ),
    "C++ needed": (
        "int launch(); int g() { return launch(); }",
        'extern "C" int launch() { return 1; }',
        ["linkage"],
    ),
    "underscore": (
        'extern "C" int _launch(); int g() { return _launch(); }',
        'extern "C" int launch() { return 1; }',
        ["underscore"],
    ),
    "spelling": (
        'extern "C" int luanch(); int g() { return luanch(); }',
        'extern "C" int launch() { return 1; }',
        ["spelling", "has launch"],
    ),
    "hidden": (
        "int f(); int g() { return f(); }",
        '[[gnu::visibility("hidden")]] int f() { return 1; }',
        ["hidden or local"],
    ),
}


@pytest.mark.parametrize("case", NEARLY)
@pytest.mark.parametrize("name", ["m.o", "m.so"])
def test_nearly_the_right_name(lab, case, name):
    user, provider, expected = NEARLY[case]
    answer = lab.ask(lab.cxx(name, user, OLD_ABI), "-L", lab.cxx("lib/libx.so", provider))
    assert all(part in answer.finding("unresolved-symbol")["cause"] for part in expected), answer


def test_a_symbol_of_another_version(lab):
    module = lab.needing(
        "m.so", "f", flags=[lab.versioned("lib/libx.so", V1=["g"], V2=["f"]), "-Wl,-rpath,$ORIGIN/lib"]
    )
    lab.versioned("lib/libx.so", V1=["f"], V2=["g"])
    answer = agrees(lab, module)
    assert "has only f@V1" in answer.said("unresolved-symbol")
    assert answer.data["modules"][0]["unresolved"][0]["version"] == "V2"


@pytest.mark.parametrize(
    ("flags", "when", "lazy_status"), [("-Wl,-z,lazy", "at first call", 0), ("-Wl,-z,now", "at load", 1)]
)
def test_a_miss_fails_at_load_or_at_the_first_call(lab, flags, when, lazy_status):
    module = lab.needing("m.so", "absent", flags=[flags])
    assert agrees(lab, module).data["modules"][0]["unresolved"][0]["fails"] == when
    assert lab.ask(module, "--lazy").status == lazy_status


def test_the_lib_token_a_cycle_and_no_section_headers(lab):
    directory = "lib/x86_64-linux-gnu"
    first = lab.defining(f"{directory}/liba.so", "a")
    second = lab.needing(f"{directory}/libb.so", "a", entry="b", flags=[first, "-Wl,-rpath,$ORIGIN"])
    lab.needing(f"{directory}/liba.so", "b", entry="a", flags=[second, "-Wl,-rpath,$ORIGIN"])
    module = lab.needing("m.so", "a", flags=[first, "-Wl,-rpath,$ORIGIN/$LIB"])
    drop_section_headers(first)
    assert agrees(lab, module).providers["a"] == str(first)


def test_a_dependency_of_the_wrong_architecture(lab):
    library = lab.defining("lib/libx.so", "f")
    module = lab.needing("m.so", "f", flags=[library, "-Wl,-rpath,$ORIGIN/lib"])
    library.write_bytes(as_aarch64(library.read_bytes()))
    assert "aarch64" in agrees(lab, module).said("dependency-not-found")


def test_a_sysroot_keeps_links_inside_and_has_its_own_cache(lab, tool):
    library = lab.defining("image/opt/real/libx.so.1", "f", flags=["-nostdlib"])
    module = lab.needing("m.so", "f", flags=["-nostdlib", library])
    lab.write("image/etc/ld.so.conf", "/opt/real\n")
    assert lab.ask(module, "--sysroot", "image").codes() == {"dependency-not-found"}
    lab.link("image/opt/link/libx.so", "/opt/real/libx.so.1")
    assert lab.ask(module, "--sysroot", "image", "/opt/link").status == 0
    lab.link("image/opt/escape.so", system_library("libz.so.1"))
    assert "library-not-found" in lab.ask(module, "--sysroot", "image", "-L", "/opt/escape.so").codes()
    lab.tool(tool("ldconfig"), "-r", "image")
    assert lab.ask(module, "--sysroot", "image").providers["f"] == "/opt/real/libx.so.1"


def test_aarch64_modules_are_resolved_and_said_not_to_be_linked(lab, tool):
    cross = tool("aarch64-linux-gnu-gcc")
    module = lab.needing("m.o", "f", "puts", compiler=cross)
    library = lab.defining("lib/libx.so", "f", compiler=cross)
    answer = lab.ask(module, "-L", "lib/libx.so", "--sysroot", "/usr/aarch64-linux-gnu")
    assert answer.status == 0 and answer.providers["f"] == str(library)
    assert answer.data["modules"][0]["link"].startswith("not done") and "not-checked" in answer.codes("note")
    assert "built for x86_64" in lab.ask(module, "-L", lab.defining("native/libx.so", "f")).said(
        "library-unusable"
    )


def test_without_a_sysroot_another_architectures_libc_is_assumed_and_said_to_be(lab, tool):
    cross = tool("aarch64-linux-gnu-gcc")
    library = lab.needing("lib/libx.so", "puts", entry="f", compiler=cross)
    answer = lab.ask(lab.needing("m.o", "f", "powf", compiler=cross), "-L", library)
    assert (answer.status, answer.codes("warning")) == (0, {"not-checked"})
    assert lab.ask(lab.needing("m.o", "f", "absent", compiler=cross), "-L", library).unresolved == ["absent"]


def test_why_lists_each_place_in_order(lab):
    hidden = lab.defining("libhidden.so", "f", flags=["-fvisibility=hidden"])
    first, second = lab.defining("libfirst.so", "f"), lab.defining("libsecond.so", "f")
    answer = lab.ask(lab.needing("m.o", "f"), "-L", f"{hidden}:{first}:{second}", "--why", "f")
    results = [
        place["result"]
        for place in answer.data["why"][0]["places"]
        if place["path"].startswith(str(lab / "lib"))
    ]
    assert results == [
        "has it as a hidden or local symbol",
        "binds here",
        "defines it, but another place wins",
    ]
    assert answer.codes("warning") == {"shadowed-symbol"}


def test_an_extension_module_takes_python_from_its_interpreter(lab):
    module = lab.needing(f"{SITE}/fast.so", "PyLong_FromLong", entry="PyInit_fast")
    assert lab.ask(module).providers["PyLong_FromLong"] == "the Python interpreter"
    assert lab.ask(module, "--host", "none").status == 1
