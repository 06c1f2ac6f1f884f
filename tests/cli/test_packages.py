"""Packages that do not fit together, and how much that matters. The interpreter gives each verdict."""

import json
import sys
import sysconfig

import pytest
from lab import system_library

IMPORTS_CORE = "from . import core\n"


def provider(venv, name, version, *symbols, path="engine/libengine.so.1", flags=()):
    library = venv.lab.defining(f"built/{name}-{version}/{path}", *symbols, flags=flags)
    return venv.wheel(name, version, {path: library.read_bytes()}), library


def user(venv, library, *needs, requires=(), name="ops", version="1", more=()):
    files = {f"{name}/__init__.py": IMPORTS_CORE}
    for module in ("core", "extra"):
        files[f"{name}/{module}.so"] = venv.extension(
            module, *needs, libraries=[library, *more], runpath="$ORIGIN/../engine"
        )
    return venv.wheel(name, version, files, requires)


def the_error(venv, cause_id, *options):
    answer = venv.scan(*options)
    assert [error["cause_id"] for error in answer.errors] == [cause_id], answer
    return answer.errors[0]


def test_one_wheel_has_overwritten_another(venv):
    right, library = provider(venv, "engine-cu13", "2", "engineStart", "engineResume")
    venv.install(right, user(venv, library, "engineStart", "engineResume", requires=["engine-cu13==2"]))
    assert not venv.import_error("ops") and venv.scan("--strict").status == 0
    venv.install(provider(venv, "engine-cu12", "1", "engineStart")[0])
    assert "engineResume" in venv.import_error("ops")
    error = the_error(venv, "overwritten-by-package")
    assert (error["package"], error["other_package"], len(error["files"])) == ("ops", "engine-cu12", 2)
    assert venv.is_mended_by(error, "ops") and venv.scan("--strict").status == 0


def test_uninstalling_the_rival_takes_the_file_away(venv):
    right, library = provider(venv, "engine-cu13", "2", "engineStart")
    venv.install(right, user(venv, library, "engineStart", requires=["engine-cu13"]))
    venv.install(provider(venv, "engine-cu12", "1", "engineStart")[0])
    venv.lab.tool(venv.python, "-m", "pip", "uninstall", "-qy", "engine-cu12")
    assert "libengine.so.1" in venv.import_error("ops")
    assert venv.is_mended_by(the_error(venv, "package-file-missing"), "ops")


def test_wheels_that_share_only_a_text_file(venv):
    for name in ("one", "two"):
        files = {"tests/__init__.py": f"# {name}", f"{name}.so": venv.extension(name)}
        venv.install(venv.wheel(name, "1", files))
    answer = venv.scan("--strict")
    assert not venv.import_error("one, two") and answer.status == 0
    assert answer.cause("paths-shared-by-packages")["severity"] == "note"


@pytest.mark.parametrize(
    ("requires", "cause_id"), [(["engine==1"], "requirement-not-met"), ([], "built-for-other-release")]
)
def test_an_extension_for_another_release_of_its_provider(venv, requires, cause_id):
    _, old = provider(venv, "engine", "1", "engineStart", "engineOld")
    new_wheel, new = provider(venv, "engine", "2", "engineStart", "engineNew")
    user(venv, new, "engineNew", version="2")
    venv.install(new_wheel, user(venv, old, "engineStart", "engineOld", requires=requires))
    assert "engineOld" in venv.import_error("ops")
    error = the_error(venv, cause_id)
    assert "ops 1 cannot be imported" in error["message"] and error["fails"] == "at import"
    assert (error["other_package"], error["other_version"]) == ("engine", "2")
    assert venv.is_mended_by(error, "ops")


def test_an_extension_for_another_cuda_flavour(venv):
    cudart = {major: venv.lab.defining(f"built/libcudart.so.{major}", "cudaMalloc") for major in (12, 13)}
    library = venv.lab.defining(
        "built/libengine.so.1", "engineStart", flags=[cudart[13], "-Wl,-rpath,$ORIGIN"]
    )
    files = {f"engine/{path.name}": path.read_bytes() for path in (library, cudart[13])}
    venv.install(venv.wheel("engine", "2", files), user(venv, library, "engineStart", more=[cudart[12]]))
    if not venv.import_error("ops"):
        pytest.skip("this machine has a libcudart.so.12 of its own")
    error = the_error(venv, "other-cuda-flavour")
    assert (error["cuda"], error["other_cuda"], error["other_package"]) == ("12", "13", "engine")


def test_a_package_for_a_newer_cuda_is_named_by_doctor_and_scan_alike(venv):
    cudart = venv.lab.defining("built/libcudart.so.13", "cudaMalloc")
    runtime = venv.wheel("nvidia-cuda-runtime", "13.0", {"engine/libcudart.so.13": cudart.read_bytes()})
    venv.install(runtime, user(venv, cudart, "cudaMalloc", requires=["nvidia-cuda-runtime"]))
    for command in (["scan", venv.prefix], ["doctor", "--prefix", venv.prefix]):
        errors = venv.lab.ask(*command, "--arch", "80", "--driver", "535.104.05").errors
        assert [(error["code"], error["package"]) for error in errors] == [("driver-too-old", "ops")]
        assert venv.lab.ask(*command, "--arch", "80", "--driver", "580.95.05", "--strict").status == 0


def test_a_requirement_that_is_not_installed(venv):
    _, library = provider(venv, "engine", "1", "engineStart")
    venv.install(user(venv, library, "engineStart", requires=["engine>=1"]))
    assert venv.import_error("ops")
    assert venv.is_mended_by(the_error(venv, "requirement-not-installed"), "ops")


def test_a_library_older_than_required_that_is_opened_by_name(venv):
    provider(venv, "nvidia-cudnn", "9.8", "cudnnGetVersion", path="engine/libcudnn.so.9")
    old, _ = provider(venv, "nvidia-cudnn", "9.1", "cudnnGetVersion", path="engine/libcudnn.so.9")
    core = venv.extension("plugin", code='const char *name = "libcudnn.so.9";')
    venv.install(old, venv.wheel("plugin", "1", {"plugin.so": core}, ["nvidia-cudnn>=9.8; extra == 'cuda'"]))
    assert venv.is_mended_by(the_error(venv, "requirement-not-met"), "plugin") and venv.scan().status == 0


def codecs(venv):
    files = {"codec/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/libcodec_core%d.so' % 5)"}
    for number in (4, 5):
        outside = venv.lab.defining(f"outside/{number}/libavutil.so.{number}", "av_start")
        library = venv.lab.needing(f"built/libcodec_core{number}.so", "av_start", flags=[outside])
        files[f"codec/{library.name}"] = library.read_bytes()
    return venv.wheel("codec", "1", files)


def test_none_of_the_alternatives_loads(venv):
    venv.install(codecs(venv))
    assert venv.import_error("codec") and "FFmpeg" in the_error(venv, "library-absent")["cause"]
    ffmpeg = {"LD_LIBRARY_PATH": venv.lab / "outside/5"}
    assert not venv.import_error("codec", **ffmpeg) and venv.scan("--strict", **ffmpeg).status == 0
    venv.install(venv.wheel("trainer", "1", {}, ["codec"]))
    assert venv.scan().status == 1, "pip has recorded that the user asked for it"
    (venv.site / "codec-1.dist-info/REQUESTED").unlink()
    answer = venv.scan()
    assert (answer.status, answer.codes("warning")) == (0, {"dependency-not-found"})


def test_an_optional_backend_is_a_note_and_the_core_an_error(venv):
    outside = venv.lab.defining("outside/libtbb.so.99", "tbb_start")
    files = {
        "ops/core.so": venv.extension("core"),
        "ops/pool.so": venv.extension("pool", "tbb_start", libraries=[outside]),
    }
    guarded = "try:\n    from . import pool\nexcept ImportError:\n    pass\n"
    venv.install(venv.wheel("ops", "1", files | {"ops/__init__.py": IMPORTS_CORE + guarded}))
    answer = venv.scan("--strict")
    assert not venv.import_error("ops") and (answer.status, answer.codes("note")) == (
        0,
        {"dependency-not-found"},
    )
    assert venv.lab.ask(venv.site / "ops/pool.so").status == 1
    venv.install(venv.wheel("ops", "2", files | {"ops/__init__.py": "from . import core, pool\n"}))
    assert venv.import_error("ops") and the_error(venv, "library-absent")["package"] == "ops"


def test_the_order_of_imports_picks_an_older_copy(venv):
    for name, versions in {"old": {"V1": ["f"]}, "new": {"V1": ["f"], "V2": ["g"]}}.items():
        library = venv.lab.versioned(f"built/{name}/libbase.so.6", **versions)
        core = venv.extension("core", *versions[max(versions)], libraries=[library])
        files = {"__init__.py": IMPORTS_CORE, "core.so": core, "libbase.so.6": library.read_bytes()}
        venv.install(venv.wheel(name, "1", {f"{name}/{path}": data for path, data in files.items()}))
    assert not venv.import_error("new, old") and "V2" in venv.import_error("old, new")
    warning = venv.scan().cause("import-order-picks-older-copy")
    assert warning["severity"] == "warning" and venv.is_mended_by(warning, "old, new")


@pytest.mark.parametrize("symbol", ["PyLong_FromNothing", "cuMyHelper", "__cxa_throw"])
def test_no_name_is_granted_for_how_it_looks(venv, symbol):
    module = venv.lab.write(venv.site / "m.so", venv.extension("m", symbol))
    assert symbol in venv.import_error("m")
    assert venv.lab.ask(module, "--driver", "580").unresolved == [symbol]


def test_the_fix_for_a_library_that_python_has_not_loaded(venv):
    module = venv.lab.write(venv.site / "m.so", venv.extension("m", "__cxa_get_globals"))
    assert venv.import_error("m") and system_library("libstdc++.so.6")
    assert venv.is_mended_by(venv.lab.ask(module).errors[0], "m")


def test_the_sites_are_those_of_the_interpreter(venv):
    lab = venv.lab
    lab.write(venv.site / "more.pth", f"# a comment\nimport os\n{lab / 'more'}\n{lab / 'absent'}\n")
    (lab / "more").mkdir()
    lab.write("user/lib" / venv.site.relative_to(venv.prefix / "lib") / "x.py", "")
    settings = venv.prefix / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("site-packages = false", "site-packages = true"))
    for variables in (
        {"PYTHONUSERBASE": lab / "user"},
        {"PYTHONUSERBASE": lab / "user", "PYTHONNOUSERSITE": 1},
    ):
        real = lab.tool(venv.python, "-c", "import sys; print(*sys.path)", **variables).split()
        found = lab.ask("doctor", "--no-probe", "--prefix", venv.prefix, **variables).data["stack"][
            "environment"
        ]
        assert [path for path in found if str(lab.directory) in path] == [
            path for path in real if str(lab.directory) in path
        ]


def test_a_plugin_is_judged_with_its_host(lab):
    plugin = lab.needing("app/plugins/p.so", "host_log")
    source = """void *dlopen(const char *, int); int host_log(void) { return 0; }
        int main(int count, char **words) { return !dlopen(words[1], 2); }"""
    host = lab.compile("app/server", source, "-rdynamic")
    assert lab.run(host, plugin).returncode == 0 and lab.ask("scan", "app", "--strict").status == 0
    broken = lab.needing("app/plugins/q.so", "host_log", "host_gone")
    assert lab.run(host, broken).returncode == 1 and lab.ask("scan", "app").errors[0]["files"] == [
        "app/plugins/q.so"
    ]


def test_an_object_in_a_jit_cache_is_a_note(lab):
    lab.needing("cache/op/kernel.o", "helper")
    assert lab.ask("scan", "cache").status == 1
    lab.defining("cache/op/helper.o", "helper")
    lab.tool("cc", "-shared", "cache/op/kernel.o", "cache/op/helper.o", "-o", "cache/op/op.so")
    assert not lab.loader_error(lab / "cache/op/op.so") and lab.ask("scan", "cache", "--strict").status == 0


def test_a_wheel_of_libraries_passes_if_only_its_plugin_lacks_something(venv):
    lab = venv.lab
    core = lab.defining("made/libstorage.so.0", "storage_open")
    outside = lab.defining("outside/libfabric.so.99", "fabric_open")
    plugin = lab.needing(
        "made/libstorage_fabric.so.1",
        "storage_open",
        "fabric_open",
        flags=[core, outside, "-Wl,-rpath,$ORIGIN"],
    )
    venv.install(
        venv.wheel("storage", "1", {f"storage/lib/{path.name}": path.read_bytes() for path in (core, plugin)})
    )
    lab.tool(
        sys.executable,
        "-c",
        "import ctypes, sys; ctypes.CDLL(sys.argv[1])",
        venv.site / "storage/lib" / core.name,
    )
    answer = venv.scan("--strict")
    assert (answer.status, answer.codes("note")) == (0, {"dependency-not-found"})


def test_another_library_in_the_place_of_an_extension(lab, venv):
    name = f"p/_c{sysconfig.get_config_var('EXT_SUFFIX')}"
    site = lab.install(
        "p",
        "1",
        {"p/__init__.py": "from . import _c\n", name: b"x" * 99},
        python=f"python3.{sys.version_info.minor}",
    )
    lab.copy(lab.defining("libother.so", "f"), site / name)
    assert "PyInit__c" in lab.run("venv/bin/python", "-c", "import p").stderr
    assert lab.ask("scan", "venv").cause("extension-replaced")["severity"] == "error"


def test_a_conda_package_that_pip_has_replaced(lab, venv):
    site = venv.site.relative_to(venv.prefix)
    files = [f"{site}/ops/_old.so", f"{site}/ops-1.dist-info/METADATA"]
    lab.write("venv/conda-meta/ops-1-0.json", json.dumps({"files": files, "depends": []}))
    lab.write("venv/conda-meta/history", "# update specs: ['ops']")
    lab.write(f"venv/{site}/ops/__init__.py", "from . import _old")
    assert venv.import_error("ops") and venv.scan().status == 1
    lab.tool("rm", "-r", venv.site / "ops")
    venv.install(
        venv.wheel(
            "ops", "2", {"ops/__init__.py": "from . import _new", "ops/_new.so": venv.extension("_new")}
        )
    )
    assert not venv.import_error("ops") and venv.scan().findings == []


def test_an_object_that_was_built_for_coverage(lab):
    module = lab.compile("covered.o", "int f(int a) { return a ? 1 : 2; }", "--coverage")
    [archive] = lab.ask(module).cause("system-library-not-loaded")["fix_paths"]
    assert archive.endswith("/libgcov.a") and lab.ask(module, "-L", archive).status == 0
