"""Evidence, then one verdict: what was read beats a guess, and a root needs some GPU code that runs."""

import pytest
from test_verdict import IMPORTS_CORE, ON_H100, SUFFIX, install, lacking, simple, worst

ON_A100 = ("--arch", "A100", "--driver", "580.95.05")


def told(answer):
    return [(each["severity"], each["package"]) for each in answer.findings if each["severity"] != "note"]


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("int absent(void); int k(void) { return absent(); }", ["-fvisibility=hidden"]),
        ("int absent(void); __attribute__((weak)) int k(void) { return absent(); }", []),
        ("int absent(void); int f(void) { return absent(); }", []),
    ],
)
def test_an_unrelated_library_does_not_excuse_an_object(lab, source, flags):
    module = lab.compile("app/CMakeFiles/k.o", source, *flags)
    lab.defining("app/CMakeFiles/libother.so", "f")
    lab.write("app/CMakeFiles/build.ninja", "")
    assert lab.ask("scan", "app").status == lab.ask(module).status == 1


@pytest.mark.parametrize("product", ["libk.so", "libk.a", "program"])
def test_an_object_that_went_into_a_product_is_a_note(lab, product):
    objects = [
        lab.compile("build/parts/k.o", "int helper(void); int main(void) { return helper(); }"),
        lab.compile("elsewhere/helper.o", "int helper(void) { return 0; }"),
    ]
    assert lab.ask("scan", "build").status == 1
    if product.endswith(".a"):
        lab.archive(f"build/{product}", *objects)
    else:
        lab.tool("cc", *["-shared"] * product.endswith(".so"), *objects, "-o", f"build/{product}")
    assert worst(lab.ask("scan", "build")) == "note"


@pytest.mark.parametrize("name", ["verify", "attest"])
def test_a_lost_extension_that_another_imports(venv, name):
    code = f'int imports(void) {{ if (!PyImport_ImportModule("{name}._other")) exit(1); return 0; }}'
    simple(
        venv,
        name,
        venv.extension("_core", "imports", code=code),
        **{f"_other{SUFFIX}": venv.extension("_other")},
    )
    (venv.site / f"{name}/_other{SUFFIX}").unlink()
    [error] = venv.scan("--import", name).errors
    assert (
        venv.lab.run(venv.python, "-c", f"import {name}").returncode == 1 and error["evidence"] == "guessed"
    )


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("from . import _ops_cu11", "error"),
        ("import os\nif os.getpid() == 0:\n    from . import _ops_cu11", "note"),
    ],
)
def test_a_builds_name_settles_only_what_the_source_leaves_open(venv, source, severity):
    install(venv, "torch", {"torch/version.py": "\ncuda = '12.8'\n"})
    builds = {
        f"pk/_ops_cu11{SUFFIX}": lacking(venv, "_ops_cu11"),
        f"pk/_ops_cu12{SUFFIX}": venv.extension("_ops_cu12"),
    }
    install(venv, "pk", builds | {"pk/__init__.py": source}, ["torch"])
    assert bool(venv.import_error("pk")) == (severity == "error")
    for roots in ((), ("--import", "pk")):
        assert venv.scan(*roots).cause("library-absent")["severity"] == severity


def test_of_builds_that_all_fail_the_one_that_gets_furthest_is_the_finding(venv):
    lab = venv.lab
    source = """import ctypes
def load():
    for version in (5, 4):
        try:
            return ctypes.CDLL(f"{__path__[0]}/libcodec{version}.so")
        except OSError:
            pass
    raise ImportError
load()"""
    outside = lab.defining("outside/libav.so.4", "decode")
    builds = {
        "pk/libcodec4.so": lab.needing("built/4.so", "decode", flags=[outside]).read_bytes(),
        "pk/libcodec5.so": lab.compile("built/5.so", "extern int absent; int *use = &absent;").read_bytes(),
    }
    install(venv, "pk", builds | {"pk/__init__.py": source})
    [error] = [each for each in venv.scan().findings if each["severity"] != "note"]
    assert venv.import_error("pk") and (error["severity"], error["symbols"]) == ("error", ["absent"])


@pytest.mark.parametrize(
    ("source", "severity"),
    [
        ("ctypes.CDLL('libabsent.so.3')", "error"),
        ("NAME = 'libabsent.so.3'\nctypes.cdll.LoadLibrary(NAME)", "error"),
        ("try:\n    ctypes.CDLL('libabsent.so.3')\nexcept OSError:\n    raise ImportError", "error"),
        ("try:\n    ctypes.CDLL('libabsent.so.3')\nexcept OSError:\n    ctypes.CDLL('libm.so.6')", None),
        ("def later():\n    ctypes.CDLL('libabsent.so.3')", None),
        ("ctypes.CDLL('libm.so.6')", None),
        ("ctypes.CDLL(ctypes.util.find_library('m')).cos", None),
        ("ctypes.CDLL(ctypes.util.find_library('absent')).start", "warning"),
        (
            "from ctypes.util import find_library as find\nclass Loader:\n    def load(self):\n"
            "        for name in ('absent', 'lib/absent.dylib'):\n            path = find(name)\n"
            "        assert path\nLoader().load()",
            "warning",
        ),
    ],
)
def test_a_system_library_that_python_code_opens(venv, source, severity):
    install(venv, "binding", {"binding.py": f"import ctypes, ctypes.util\n{source}"})
    install(
        venv,
        "app",
        {"app/__init__.py": f"{IMPORTS_CORE}import binding", f"app/_core{SUFFIX}": venv.extension("_core")},
        ["binding"],
    )
    assert bool(venv.import_error("app")) == bool(severity) and worst(venv.scan()) == severity


@pytest.mark.parametrize(("use", "severity"), [("print(_core.__name__)", "error"), ("", "warning")])
def test_a_lazy_import_happens_where_its_name_is_used(venv, use, severity):
    """As PEP 810 has it for Python 3.15."""
    simple(venv, core=lacking(venv, "_core"), **{"__init__.py": f"lazy from . import _core\n{use}"})
    assert worst(venv.scan()) == severity


def test_a_plugin_that_lacks_a_library_of_a_required_package(venv):
    library = venv.lab.defining("built/libengine.so.1", "start")
    plugin = venv.lab.needing("built/p.so", "start", flags=[library, "-Wl,-rpath,$ORIGIN/../engine"])
    install(
        venv, "engine", dict.fromkeys(["engine/libengine.so.1", "engine/libsound.so"], library.read_bytes())
    )
    files = {"pk/__init__.py": IMPORTS_CORE, f"pk/_core{SUFFIX}": venv.extension("_core")}
    install(venv, "pk", files | {"pk/libplugin.so": plugin.read_bytes()}, ["engine"])
    (venv.site / "engine/libengine.so.1").unlink()
    assert not venv.import_error("pk") and worst(venv.scan()) == "warning"


def gpu_package(lab, name, library, requires=()):
    """Its import opens the library."""
    opens = f"import ctypes; ctypes.CDLL(__path__[0] + '/lib{name}.so')"
    files = {f"{name}/__init__.py": opens, f"{name}/api.py": "", f"{name}/lib{name}.so": library}
    lab.install(name, "1", files, requires=requires)


@pytest.mark.parametrize(
    ("source", "requires", "severity"),
    [
        ("import engine, hopper", ["engine", "hopper"], "error"),
        (
            "import engine\ntry:\n    import hopper\nexcept ImportError:\n    pass",
            ["engine", "hopper"],
            "warning",
        ),
        ("import engine\ndef later():\n    import hopper", ["engine", "hopper"], "warning"),
        ("def later():\n    import hopper", ["hopper"], "error"),
    ],
)
def test_a_root_needs_what_it_always_loads_and_some_gpu_code_that_runs(
    lab, gpu_library, source, requires, severity
):
    gpu_package(lab, "engine", gpu_library("sm_80", "sm_90"))
    gpu_package(lab, "hopper", gpu_library("sm_90"))
    lab.install("app", "1", {"app.py": source}, requires=requires)
    for roots in ((), ("--import", "app")):
        assert told(lab.ask("scan", "venv", *ON_A100, *roots)) == [(severity, "hopper")]
    assert told(lab.ask("scan", "venv", "--arch", "A100,H100", "--driver", "580")) == [(severity, "hopper")]
    assert lab.ask("supports", "venv", "--arch", "A100").status == (severity == "error")
    assert told(lab.ask("scan", "venv", *ON_H100)) == []


def test_a_roots_only_engine_lacks_a_library_that_it_opens(lab):
    lab.install("ctranslate2", "4.7.1", {"ctranslate2/libct2.so": lab.defining("ct2.so", "f").read_bytes()})
    lab.install(
        "speech", "1", {"speech.py": "def later():\n    import ctranslate2"}, requires=["ctranslate2"]
    )
    assert told(lab.ask("scan", "venv", *ON_H100)) == [("error", "ctranslate2")]


@pytest.mark.parametrize(("requirement", "severity"), [("sparse==1", "warning"), ("sparse", "error")])
def test_a_library_that_a_running_package_pins_was_shipped_without_that_gpu(
    lab, gpu_library, requirement, severity
):
    lab.install("sparse", "1", {"sparse/libsparse.so": gpu_library("sm_90")})
    own = lab.write("own.so", gpu_library("sm_80"))
    lab.tool("patchelf", "--add-needed", "libsparse.so", own)
    lab.tool("patchelf", "--set-rpath", "$ORIGIN/../sparse", own)
    gpu_package(lab, "engine", own.read_bytes(), [requirement])
    assert told(lab.ask("scan", "venv", *ON_A100)) == [(severity, "sparse")]


NODES = (
    "host,name,driver_version\na,A100,535.230.02\nb,H100,550.144.03\nc,H100,550.144.03\nd,H100,580.95.05\n"
)


def test_one_cause_on_many_nodes_is_one_finding(lab, gpu_library):
    gpu_package(lab, "engine", gpu_library("sm_80", "sm_90"))
    lab.write("nodes.csv", NODES)
    [error] = lab.ask("scan", "venv", "--target", "nodes.csv").errors
    assert error["machines"] == ["a", "b", "c"] and len(error["drivers"]) == 2
    answer = lab.ask("supports", "venv", "--target", "nodes.csv")
    rows = [(row["machines"], row["on_driver"]) for row in answer.data["support"]]
    assert answer.status == 1 and rows == [(["a"], False), (["b", "c"], False), (["d"], True)]


@pytest.mark.parametrize("command", ["scan", "doctor", "supports"])
def test_a_gate_does_not_pass_on_nothing(venv, command):
    venv.lab.write("nodes.csv", NODES)
    for target in (("--arch", "T4", "--driver", "580"), ("--target", "nodes.csv")):
        answer = venv.lab.ask(command, "venv", *target)
        assert answer.status == 2 and answer.cause("no-native-code")
