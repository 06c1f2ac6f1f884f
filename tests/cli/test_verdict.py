"""What "ok" means: each way in which an environment is broken, or only looks so. The interpreter decides."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import threading
import zipfile

import pytest
from archives import docker_archive, tar_of
from lab import ROOT, SITE, SYMCHECK, system_library

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
IMPORTS_CORE = "from . import _core\n"
ON_H100 = ("--arch", "H100", "--driver", "580.95.05")


def lacking(venv, name, library="liboutside.so.7"):
    return venv.extension(name, "outside", libraries=[venv.lab.defining(f"outside/{library}", "outside")])


def install(venv, name, files, requires=()):
    """As uv would, which does not tell what the user asked for."""
    venv.lab.install(name, "1", files, requires=requires, python=venv.site.parent.name)


def simple(venv, name="pk", core=None, **more):
    files = {"__init__.py": IMPORTS_CORE, f"_core{SUFFIX}": core or venv.extension("_core"), **more}
    install(venv, name, {f"{name}/{path}": contents for path, contents in files.items()})


def worst(answer):
    return next((severity for severity in ("error", "warning", "note") if answer.codes(severity)), None)


def test_a_recorded_extension_that_is_gone_is_mended_by_the_printed_command(venv):
    files = {"pk/__init__.py": IMPORTS_CORE, f"pk/_core{SUFFIX}": venv.extension("_core")}
    venv.install(venv.wheel("pk", "1", files))
    (venv.site / f"pk/_core{SUFFIX}").unlink()
    [error] = venv.scan().errors
    assert venv.import_error("pk") and (error["code"], error["package"]) == ("package-damaged", "pk")
    assert venv.is_mended_by(error, "pk") and venv.scan("--strict").status == 0


def test_a_package_whose_whole_directory_is_gone(venv):
    simple(venv)
    shutil.rmtree(venv.site / "pk")
    assert venv.import_error("pk") and venv.scan().cause("recorded-file-missing")["severity"] == "error"


def test_a_slimmed_package_passes_and_a_stripped_one_gets_a_warning(venv):
    simple(venv, **{"libunused.so": venv.lab.defining("built/libunused.so", "f").read_bytes()})
    (venv.site / "pk/libunused.so").unlink()
    assert not venv.import_error("pk") and worst(venv.scan()) == "note"
    venv.lab.tool("strip", venv.site / f"pk/_core{SUFFIX}")
    assert not venv.import_error("pk") and venv.scan().cause("file-size-differs")["severity"] == "warning"


def test_an_extension_that_only_another_imports(venv):
    code = '__attribute__((used)) static int start(void) { return !PyImport_ImportModule("pk._other"); }'
    core = venv.extension(
        "_core", "imports", code=code + "int imports(void) { if (start()) exit(1); return 0; }"
    )
    simple(venv, core=core, **{f"_other{SUFFIX}": venv.extension("_other")})
    assert venv.lab.run(venv.python, "-c", "import pk").returncode == 0
    (venv.site / f"pk/_other{SUFFIX}").unlink()
    assert venv.lab.run(venv.python, "-c", "import pk").returncode == 1 and worst(venv.scan()) == "error"


def test_the_path_leads_from_the_root_across_packages(venv):
    simple(venv, "vision", lacking(venv, "_core"))
    install(venv, "app", {"app/__init__.py": "def later():\n    import vision"}, ["vision"])
    assert not venv.import_error("app") and worst(venv.scan()) == "warning"
    assert venv.scan("--import", "vision").status == 1 and venv.scan("--import", "app").status == 0
    install(
        venv, "app", {"app/__init__.py": "from . import main", "app/main.py": "import vision"}, ["vision"]
    )
    [error] = venv.scan().errors
    assert venv.import_error("app") and error["message"].startswith("app 1 cannot be imported")
    assert error["load_path"] == ["app", "app.main", "vision", f"vision/_core{SUFFIX}"]
    assert venv.scan("--import", "absent").status == venv.scan("--import", "a/b").status == 2


def test_packages_that_require_each_other_are_chosen_together(venv):
    files = {"one/__init__.py": IMPORTS_CORE, f"one/_core{SUFFIX}": lacking(venv, "_core")}
    install(venv, "one", files, ["two"])
    install(venv, "two", {"two.py": ""}, ["one"])
    assert venv.import_error("one") and worst(venv.scan()) == "error"


@pytest.mark.parametrize(("importing", "severity"), [(3, "error"), (1, "warning"), (0, "note")])
def test_a_package_fails_with_most_of_its_public_modules(venv, importing, severity):
    files = {f"part{number}.py": "from . import _main" * (number < importing) for number in range(4)}
    simple(venv, **files, **{f"_main{SUFFIX}": lacking(venv, "_main")})
    assert sum(bool(venv.import_error(f"pk.part{number}")) for number in range(4)) == importing
    assert worst(venv.scan()) == severity


@pytest.mark.parametrize("names", [("_fa2", "_fa3"), ("_fwd", "_bwd")])
def test_neither_a_digit_nor_a_comment_changes_the_verdict(venv, names):
    sound, broken = names
    more = {f"{sound}{SUFFIX}": venv.extension(sound), f"{broken}{SUFFIX}": venv.extension(broken, "absent")}
    more["libplugin.so"] = venv.lab.needing("built/libplugin.so", "host").read_bytes()
    simple(venv, **more, **{"notes.py": "# libplugin.so is for another host"})
    severities = {each["subject"].rpartition("/")[2]: each["severity"] for each in venv.scan().findings}
    assert severities == {f"{broken}{SUFFIX}": "warning", "libplugin.so": "note"}


def test_extensions_for_another_python(venv):
    core = venv.extension("_core")
    files = {"pk/__init__.py": IMPORTS_CORE, "pk/_core.cpython-37m-x86_64-linux-gnu.so": core}
    install(venv, "pk", files)
    assert venv.import_error("pk") and venv.scan().errors[0]["cause_id"] == "extension-for-other-python"
    install(venv, "pk", files | {f"pk/_core{SUFFIX}": core})
    assert not venv.import_error("pk") and venv.scan().findings == []


@pytest.mark.parametrize(
    ("module", "status"), [("numpy.core._multiarray_umath", 1), ("numpy._core._multiarray_umath", 0)]
)
def test_an_extension_for_numpy_1_beside_numpy_2(venv, module, status):
    """tests/survey/breaks.py holds this against the real NumPy."""
    core = venv.extension("_core", code=f'const char *api[] = {{"{module}", "_ARRAY_API"}};')
    install(venv, "pk", {"pk/__init__.py": IMPORTS_CORE, f"pk/_core{SUFFIX}": core}, ["numpy>=1.17"])
    venv.lab.install("numpy", "2.4.6", python=venv.site.parent.name)
    answer = venv.scan()
    assert answer.status == status and all(each["other_package"] == "numpy" for each in answer.errors)


def test_a_library_that_the_package_opens_globally_first(venv):
    engine = venv.lab.defining("built/libengine.so", "engine_start").read_bytes()
    install(venv, "engine", {"engine/libengine.so": engine})
    opens = "import ctypes; ctypes.CDLL(__path__[0] + '/../engine/libengine.so', ctypes.RTLD_GLOBAL)\n"
    for start in (opens, "# " + opens):
        files = {
            "pk/__init__.py": start + IMPORTS_CORE,
            f"pk/_core{SUFFIX}": venv.extension("_core", "engine_start"),
        }
        install(venv, "pk", files, ["engine"])
        assert venv.scan().status == bool(venv.import_error("pk")) == start.startswith("#")


def test_a_library_that_is_preloaded_into_a_child(venv):
    source = (
        '__attribute__((tls_model("initial-exec"))) __thread char big[1 << 16]; char *f(void) { return big; }'
    )
    library = venv.lab.compile("built/liballoc.so", source)
    services = "def start(env):\n    env['LD_PRELOAD'] = 'core/liballoc.so'"
    simple(venv, **{"core/liballoc.so": library.read_bytes(), "services.py": services})
    assert venv.lab.loader_error(library) and not venv.import_error("pk", LD_PRELOAD=library)
    assert worst(venv.scan()) == "note"


def test_builds_for_other_hardware_and_other_systems_are_notes(venv):
    lab, outside = venv.lab, venv.lab.defining("outside/libsycl.so.8", "sycl")
    builds = {
        f"libkern_xpu{n}.so": lab.needing("built/x.so", "sycl", flags=[outside]).read_bytes() for n in (1, 2)
    }
    builds |= {
        "libkern_cpu.so": lab.defining("built/c.so", "f").read_bytes(),
        "libkern_darwin.so": b"\xcf\xfa\xed\xfe" + bytes(99),
    }
    start = """import ctypes, os
name = "libkern_cpu.so"
if os.path.exists("/dev/xpu"):
    name = f"libkern_xpu{os.getuid()}.so"
ctypes.CDLL(f"{__path__[0]}/" + name)"""
    install(venv, "kern", {f"kern/{path}": data for path, data in (builds | {"__init__.py": start}).items()})
    assert not venv.import_error("kern") and worst(venv.scan()) == "note"


def project(venv):
    venv.lab.write("project/kern/__init__.py", IMPORTS_CORE)
    venv.lab.write(f"project/kern/_core{SUFFIX}", lacking(venv, "_core", "libcudart.so.99"))
    return venv.lab / "project"


@pytest.mark.parametrize("how", ["path file", "import hook", "develop", "egg-info"])
def test_packages_that_no_wheel_installed(venv, how):
    source, lab = project(venv), venv.lab
    editable = {"kern-1.dist-info/direct_url.json": json.dumps({"dir_info": {"editable": True}})}
    hook = f"MAPPING = {{'kern': '{source}/kern'}}\nimport sys; sys.path.append('{source}')"
    if how == "path file":
        install(venv, "kern", editable | {"kern.pth": f"{source}\n"})
    elif how == "import hook":
        install(venv, "kern", editable | {"kern.pth": "import kern_finder", "kern_finder.py": hook})
    else:
        home = source if how == "develop" else shutil.copytree(source, venv.site, dirs_exist_ok=True)
        lab.write(venv.site / "easy-install.pth", str(home))
        lab.write(home / "kern.egg-info/PKG-INFO", "Name: kern\nVersion: 1\n")
    assert "libcudart.so.99" in venv.import_error("kern")
    for answer in (venv.scan(), lab.ask("doctor", "venv", *ON_H100)):
        assert [error["package"] for error in answer.errors] == ["kern"]


def test_what_cannot_be_followed_is_a_warning(venv):
    source = project(venv)
    with zipfile.ZipFile(venv.site / "kern-1-py3.egg", "w") as egg:
        egg.write(source / f"kern/_core{SUFFIX}", f"kern/_core{SUFFIX}")
    install(
        venv,
        "lost",
        {"lost-1.dist-info/direct_url.json": '{"dir_info": {"editable": true}}', "lost.pth": "/absent"},
    )
    warned = {each["cause_id"] for each in venv.scan().findings if each["severity"] == "warning"}
    assert {"zipped-egg", "editable-not-followed"} <= warned


@pytest.mark.parametrize("setting", ["true", "True"])
def test_a_required_package_in_another_site(venv, setting):
    lab, settings = venv.lab, venv.prefix / "pyvenv.cfg"
    settings.write_text(settings.read_text().replace("site-packages = false", f"site-packages = {setting}"))
    library = lab.defining("built/libengine.so", "engine_start")
    start = "import ctypes; ctypes.CDLL(__path__[0] + '/libengine.so')"
    files = {"engine/__init__.py": start, "engine/libengine.so": library.read_bytes()}
    site = lab.install("engine", "1", files, prefix="user", python=venv.site.parent.name)
    core = venv.extension("_core", "engine_start", libraries=[library])
    install(
        venv,
        "pk",
        {"pk/__init__.py": "import engine\n" + IMPORTS_CORE, f"pk/_core{SUFFIX}": core},
        ["engine"],
    )
    user = {"PYTHONUSERBASE": lab / "user"}
    assert not venv.import_error("pk", **user) and venv.scan("--strict", **user).status == 0
    (site / "engine/libengine.so").unlink()
    assert venv.import_error("pk", **user) and venv.scan(**user).errors[0]["other_package"] == "engine"


def test_an_environment_without_its_interpreter_or_with_another(venv):
    simple(venv)
    for path in (venv.prefix / "bin").glob("python*"):
        path.unlink()
    venv.python.symlink_to("/left/behind/python3")
    assert venv.scan().errors[0]["cause_id"] == "interpreter-missing"
    venv.python.unlink()
    venv.python.symlink_to(venv.lab.copy(os.path.realpath(sys.executable), "other/bin/python3.99"))
    assert venv.scan().errors[0]["cause_id"] == "interpreter-of-other-version"


def test_the_headers_of_a_copied_interpreter_are_those_of_its_base(lab):
    lab.tool(sys.executable, "-m", "venv", "--copies", "--without-pip", "venv")
    lab.install("triton", "3.9.0", python=f"python3.{sys.version_info.minor}")
    real = lab.tool(
        lab / "venv/bin/python", "-c", "import sysconfig; print(sysconfig.get_path('include'))"
    ).strip()
    assert real in lab.ask("doctor", "venv", "--no-probe").data["stack"]["compiler"]["Triton: Python.h"]


def test_a_library_that_a_wheel_puts_into_the_prefix_has_its_owner(venv):
    lab, outside = venv.lab, venv.lab.defining("outside/libhwloc.so.99", "hwloc")
    files = {
        "../../libmain.so": lab.defining("built/libmain.so", "f"),
        "../../libbind.so": lab.needing("built/libbind.so", "hwloc", flags=[outside]),
    }
    install(venv, "threads", {path: file.read_bytes() for path, file in files.items()})
    [note] = venv.scan().findings
    assert (note["severity"], note["package"]) == ("note", "threads")


def test_wheels_are_checked_as_if_installed_together(venv):
    library = venv.lab.defining("built/libengine.so.1", "engine_start")
    core = venv.extension("_core", "engine_start", libraries=[library], runpath="$ORIGIN/../engine")
    user = venv.wheel("pk", "1", {"pk/__init__.py": IMPORTS_CORE, "pk/_core.so": core}, ["engine"])
    engine = venv.wheel("engine", "1", {"engine/libengine.so.1": library.read_bytes()})
    venv.install(user, engine)
    assert not venv.import_error("pk") and venv.lab.ask("scan", user, engine, "--strict").status == 0
    assert venv.lab.ask("scan", user).status == 1


@pytest.mark.parametrize(
    ("library", "status"), [("libcurl-x.so.4", 1), ("libnvme.so.9", 1), ("libcublas.so.99", 0)]
)
def test_only_nvidias_libraries_are_expected_from_another_wheel(venv, library, status):
    wheel = venv.wheel(
        "pk", "1", {"pk/__init__.py": IMPORTS_CORE, "pk/_core.so": lacking(venv, "_core", library)}
    )
    assert venv.lab.ask("scan", wheel).status == status


def test_two_wheels_that_write_different_programs_to_one_path(lab):
    for name in ("one", "two"):
        program = lab.compile(
            "built/tool", f'const char name[9999] = "{name}"; int main(void) {{ return 0; }}'
        )
        lab.install(name, "1", {"kit/bin/ptxas": program.read_bytes()})
    assert lab.ask("scan", "venv").errors[0]["cause_id"] == "overwritten-by-package"


def test_a_library_of_remote_stubs_is_not_taken_for_a_stub(lab):
    stubs = lab.defining("app/libgrpc_stubs.so", "call")
    module = lab.needing("app/libm1.so", "call", "absent", flags=[stubs, "-Wl,-rpath,$ORIGIN"])
    assert lab.ask(module).errors[0]["cause_id"] == "defined-nowhere"


def test_a_toolkits_static_libraries_and_bitcode_are_not_roots(lab):
    lab.archive("toolkit/lib/libdevrt.a", lab.needing("a.o", "absent"))
    lab.write("toolkit/nvvm/libdevice.10.bc", b"BC\xc0\xde")
    assert worst(lab.ask("scan", "toolkit")) == "note" and lab.ask("toolkit/nvvm/libdevice.10.bc").status == 2


def test_a_written_policy_accepts_no_new_file_that_lacks_the_same(venv):
    simple(venv, "old", lacking(venv, "_core"))
    venv.lab.run(SYMCHECK, "scan", "venv", "--format", "policy", "-o", "known.json")
    assert venv.scan("--accept", "known.json").status == 0
    simple(venv, "new", lacking(venv, "_core"))
    assert [
        each["package"] for each in venv.scan("--accept", "known.json").errors if "accepted" not in each
    ] == ["new"]
    simple(venv, "old")
    assert venv.scan("--accept", "known.json").cause("policy-rule-unused")["subject"] == "liboutside.so.7"


def test_scan_and_doctor_both_know_a_packages_oldest_driver(lab):
    lab.install("cuda-bindings", "13.0.3")
    for command in ("scan", "doctor"):
        assert lab.ask(command, "venv", "--driver", "575.57.08").codes() == {"driver-too-old"}


def test_doctor_takes_an_environments_files_and_each_nodes_driver(lab):
    lab.install("cuda-bindings", "13.0.3")
    for node, driver in {"old": "535.183.01", "new": "580.95.05"}.items():
        (lab / "fleet").mkdir(exist_ok=True)
        lab.tool(SYMCHECK, "snapshot", "-o", f"fleet/{node}.json", "--arch", "A100", "--driver", driver)
    assert [error["machines"] for error in lab.ask("doctor", "venv", "--target", "fleet").errors] == [["old"]]
    assert lab.ask("doctor", "absent", "--target", "fleet").status == 2


def test_a_snapshot_that_lacks_libpython_gives_no_false_error(venv):
    simple(venv)
    venv.lab.tool(SYMCHECK, "snapshot", "-o", "node.json", *ON_H100)
    assert not venv.import_error("pk") and venv.scan("--target", "node.json").status == 0


def test_a_node_gives_an_image_its_level_of_processor(lab):
    library = lab.defining("image/app/libfast.so", "f", flags=["-nostdlib", "-Wl,-z,x86-64-v2"])
    lab.copy(system_library("libc.so.6"), "image/lib/x86_64-linux-gnu/libc.so.6")
    lab.copy(system_library("ld-linux-x86-64.so.2"), "image/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2")
    lab.tool(SYMCHECK, "snapshot", "-o", "node.json", *ON_H100)
    assert lab.ask("scan", library, "--sysroot", "image", "--target", "node.json").status == 0
    lab.write("node.json", json.dumps(json.loads((lab / "node.json").read_text()) | {"hwcaps": []}))
    assert lab.ask("scan", library, "--sysroot", "image", "--target", "node.json").cause("isa-level")


def test_doctor_on_what_is_no_environment(lab):
    lab.write("project/main.py", "")
    assert lab.ask("doctor", "project", *ON_H100).status == 2


@pytest.mark.parametrize("closed", [f"{SITE}/pk/libpk.so", f"{SITE}/pk-1.dist-info/RECORD", SITE, "."])
def test_doctor_passes_nothing_that_it_cannot_read(lab, closed):
    lab.install("pk", "1", {"pk/libpk.so": lab.defining("built/libpk.so", "f").read_bytes()})
    # Without these, root too is bound by a file's mode.
    unprivileged = ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] * (os.getuid() == 0)
    doctor = [*unprivileged, SYMCHECK, "doctor", "venv", *ON_H100, "--strict"]
    assert lab.run(*doctor).returncode == 0
    (lab / "venv" / closed).chmod(0)
    status = lab.run(*doctor).returncode
    (lab / "venv" / closed).chmod(0o755)
    assert status in (1, 2)


def test_symcheck_as_a_tool_of_its_own_looks_at_the_users_environment(venv):
    lab = venv.lab
    lab.install("symcheck", "1", prefix="tool")
    lab.write("tool/pyvenv.cfg", "home = /usr/bin\n")
    tool = shutil.copy(SYMCHECK, lab.write("tool/bin/symcheck", ""))
    report = json.loads(lab.tool(tool, "doctor", *ON_H100, "--format", "json", PATH=venv.prefix / "bin"))
    assert report["stack"]["environment"] == [str(venv.site)]


@pytest.mark.parametrize(
    ("site", "configuration"),
    [
        ("root/.local/" + SITE, {}),
        ("home/app/.local/" + SITE, {"User": "1000:1000"}),
        ("srv/env/" + SITE, {"Entrypoint": ["/srv/env/bin/python", "app.py"]}),
        ("work/.venv/" + SITE, {"WorkingDir": "/work", "Cmd": ["uv", "run", "app.py"]}),
        ("root/.pyenv/versions/3.11.7/" + SITE, {"Env": ["PATH=/root/.pyenv/shims:/usr/bin"]}),
        ("opt/unnamed/" + SITE, {}),
    ],
)
def test_doctor_finds_an_images_packages(lab, site, configuration):
    files = [
        "usr/bin/python3.11",
        "usr/bin/python3",
        "srv/env/pyvenv.cfg",
        "work/.venv/pyvenv.cfg",
        "root/.pyenv/shims/python3",
    ]
    files += [
        "root/.pyenv/versions/3.11.7/bin/python3.11",
        "opt/conda/conda-meta/history",
        f"opt/conda/{SITE}/x.py",
    ]
    entries = dict.fromkeys([*files, f"{site}/triton-3.9.0.dist-info/RECORD"], b"")
    entries |= {
        "etc/passwd": b"root:x:0:0::/root:\napp:x:1000:1000::/home/app:\n",
        "root/.pyenv/version": b"3.11\n",
    }
    lab.write("app.tar", docker_archive([tar_of(entries)], ["PATH=/usr/bin"], **configuration))
    answer = lab.ask("doctor", "app.tar", *ON_H100)
    assert "C compiler" in [error["subject"] for error in answer.errors]
    assert f"/{site}" in answer.data["stack"]["environment"]


def scans_while(lab, disturb):
    stop = threading.Event()

    def loop():
        while not stop.is_set():
            disturb()

    worker = threading.Thread(target=loop)
    worker.start()
    try:
        return [lab.ask("scan", "tree") for _ in range(15)]
    finally:
        stop.set()
        worker.join()


def test_a_new_hard_link_is_no_change(lab):
    files = [lab.copy(system_library("libz.so.1"), f"tree/libz{number}.so") for number in range(300)]

    def link_all():
        for path in files:
            os.link(path, lab / "link")
            os.unlink(lab / "link")

    assert {answer.status for answer in scans_while(lab, link_all)} == {0}


def test_a_file_that_changes_is_named_and_the_rest_is_reported(lab):
    lab.needing("tree/libbroken.so", "absent")
    busy = lab.copy(system_library("libz.so.1"), "tree/other/libbusy.so")
    for answer in scans_while(lab, lambda: os.utime(busy)):
        assert answer.status == 1 and answer.unresolved == ["absent"]
        assert {error["subject"].rpartition("/")[2] for error in answer.errors} <= {"libbroken.so", busy.name}


def test_the_docs_list_every_cause_and_a_misspelt_fact_stops_the_build(lab):
    tool = ROOT / "src/core/report/causes.py"
    assert (
        subprocess.check_output([sys.executable, tool, "docs"], text=True)
        == (ROOT / "docs/causes.md").read_text()
    )
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
    check = [sys.executable, tool, "check", "stamp", "all.c"]
    lab.write("all.c", source)
    assert lab.run(*check).returncode == 0
    lab.write("all.c", source.replace('{"recorded_size",', '{"recorded_sise",'))
    assert "recorded_size" in lab.run(*check).stderr


@pytest.mark.parametrize(
    ("tag", "name", "contents"),
    [
        ("win_amd64", "_core.cp311-win_amd64.pyd", b"MZ"),
        ("macosx_11_0_arm64", "_core.abi3.so", b"\xcf\xfa\xed\xfe" + bytes(99)),
        ("manylinux_2_28_s390x", "_core.abi3.so", None),
    ],
)
def test_one_package_for_another_platform(venv, tag, name, contents):
    core = venv.extension("_core")
    simple(venv, "sound")
    files = {"pk/__init__.py": IMPORTS_CORE, f"pk/{name}": contents or core[:18] + b"\x16\0" + core[20:]}
    install(venv, "pk", files | {"pk-1.dist-info/WHEEL": f"Tag: cp311-cp311-{tag}\n"})
    [error] = venv.scan().findings
    assert venv.import_error("pk") and (error["severity"], error["tag"]) == ("error", tag)
    install(venv, "pk", files | {f"pk/_core{SUFFIX}": core, "pk-1.dist-info/WHEEL": f"Tag: py3-none-{tag}\n"})
    assert not venv.import_error("pk") and venv.scan().status == 0


def test_the_python_that_a_virtual_environment_links_to(venv):
    lab, python = venv.lab, venv.site.parent.name
    outside = lab.defining("outside/libffi.so.6", "outside")
    base = lab.copy(os.path.realpath(sys.executable), f"base/bin/{python}")
    base.chmod(0o755)
    for path in (venv.prefix / "bin").glob("python*"):
        path.unlink()
    venv.python.symlink_to(base)
    lab.write(f"base/lib/{python}/lib-dynload/_ffi{SUFFIX}", lacking(venv, "_ffi", outside.name))
    simple(venv)
    assert venv.scan().findings == []
    simple(venv, **{"__init__.py": "import _ffi"})
    assert venv.scan().errors[0]["load_path"][0] == "pk"
    simple(venv)
    lab.tool("patchelf", "--add-needed", outside.name, base)
    assert outside.name in venv.import_error("pk") and venv.scan().errors[0]["subject"] == outside.name


def test_a_wheel_for_another_python_than_the_named_one(venv):
    files = {
        "pk/__init__.py": IMPORTS_CORE,
        "pk/_core.cpython-37m-x86_64-linux-gnu.so": venv.extension("_core"),
    }
    wheel = venv.wheel("pk", "1", files)
    assert venv.lab.ask("scan", wheel).status == 0
    assert (
        venv.lab.ask("scan", wheel, "--prefix", "venv").errors[0]["cause_id"] == "extension-for-other-python"
    )


def test_a_packages_one_library_is_gone_and_its_helper_is_left(venv):
    lab = venv.lab
    start = """import ctypes, os
def load():
    for path in [os.path.join(__path__[0], "libcore.so")]:
        try:
            return ctypes.CDLL(path)
        except OSError:
            continue
    raise ImportError
load()"""
    library = lab.defining("built/libcore.so", "f").read_bytes()
    install(venv, "pk", {"pk/__init__.py": start, "pk/libcore.so": library, "pk.libs/libgomp-1.so": library})
    assert not venv.import_error("pk")
    (venv.site / "pk/libcore.so").unlink()
    assert venv.import_error("pk") and worst(venv.scan()) == "error"


def test_an_extension_that_uses_a_package_which_is_not_installed(venv):
    code = 'int imports(void) { if (!PyImport_ImportModule("_cffi_backend")) exit(1); return 0; }'
    files = {
        "pk/__init__.py": IMPORTS_CORE,
        f"pk/_core{SUFFIX}": venv.extension("_core", "imports", code=code),
    }
    install(venv, "pk", files, ["cffi>=2"])
    assert venv.lab.run(venv.python, "-c", "import pk").returncode == venv.scan().status == 1
    install(venv, "cffi", {"_cffi_backend.py": ""})
    assert venv.lab.run(venv.python, "-c", "import pk").returncode == venv.scan().status == 0


def test_modules_of_the_standard_library_and_those_without_a_file(venv):
    simple(venv, **{"__init__.py": "import sys; sys.modules['pk.moves'] = sys"})
    assert not venv.import_error("ssl, pk.moves") and venv.scan("--import", "ssl", "--strict").status == 0
    assert venv.scan("--import", "pk.moves").cause("module-without-file")["severity"] == "warning"


def test_pythonpath_counts_however_the_environment_is_named(venv):
    simple(venv)
    install(venv, "app", {"app.py": "import pk"}, ["pk"])
    files = {"pk/__init__.py": IMPORTS_CORE, f"pk/_core{SUFFIX}": lacking(venv, "_core")}
    ahead = {"PYTHONPATH": venv.lab.install("pk", "2", files, prefix="ahead")}
    assert venv.import_error("app", **ahead) and venv.scan(**ahead).status == 1
    assert venv.lab.ask("doctor", "venv", "--import", "app", *ON_H100, **ahead).status == 1


@pytest.mark.parametrize(
    ("texts", "severity"),
    [
        ('"numpy.core.multiarray", "_ARRAY_API", "pybind11 numpy support requires"', "warning"),
        ('"flatiter", "size changed", "numpy.core.multiarray failed to import"', "error"),
        ('"flatiter", "size changed"', None),
    ],
)
def test_when_an_extension_meets_numpy(venv, texts, severity):
    """As in jaxlib 0.4.28, thinc 8.1 and CuPy 13, of which only the second fails to import with NumPy 2."""
    core = venv.extension("_core", code=f"const char *texts[] = {{{texts}}};")
    install(venv, "pk", {"pk/__init__.py": IMPORTS_CORE, f"pk/_core{SUFFIX}": core}, ["numpy"])
    install(venv, "app", {"app.py": "import pk"}, ["pk"])
    venv.lab.install("numpy", "2.4.6", python=venv.site.parent.name)
    assert worst(venv.scan()) == severity


def test_a_directory_of_records_alone_is_no_site(lab):
    lab.defining("toolkit/lib/libblas.so", "f")
    lab.write("toolkit/records/blas-1.dist-info/RECORD", "nvidia/lib/libblas.so,,\n")
    assert lab.ask("scan", "toolkit").findings == []


SLIM = {
    "pk/__init__.py": "from .used import f\nfrom .sub import g\n"
    "try:\n    import pk.extra\nexcept ModuleNotFoundError:\n    pass\ndef test():\n    import pk.tests",
    "pk/used.py": "f = 1",
    "pk/api.py": "h = 1",
    "pk/extra.py": "",
    "pk/sub/__init__.py": "g = 1",
    "pk/sub/part.py": "",
    "pk/plain/__init__.py": "",
    "pk/plain/part.py": "",
    "pk/tests/__init__.py": "",
    "pk/tests/test_used.py": "import pk.used",
}


@pytest.mark.parametrize(
    ("command", "severity"),
    [
        ("rm pk/used.py", "error"),
        ("rm pk/sub/__init__.py", "error"),
        ("rm -r pk/sub", "error"),
        ("rm -r pk", "error"),
        ("rm pk/api.py", "warning"),
        ("rm pk/extra.py", "warning"),
        ("rm -r pk/tests", "note"),
        ("rm pk/plain/__init__.py", None),
        (f"{sys.executable} -m compileall -qb pk && find pk -name '*.py' -delete", None),
    ],
)
def test_source_that_is_gone_is_an_error_only_where_an_import_fails(venv, command, severity):
    install(venv, "pk", SLIM)
    simple(venv, "other")
    venv.lab.tool("sh", "-c", f'cd "$0" && {command}', venv.site)
    assert worst(venv.scan()) == severity and bool(venv.import_error("pk")) == (severity == "error")


@pytest.mark.parametrize(
    ("stray", "module", "severity"),
    [
        ("used.so", "other", "error"),
        (f"used{SUFFIX}", "used", "warning"),
        (f"_core{SUFFIX}", "other", "error"),
        ("_core.so", "other", None),
        ("unrelated.so", "other", None),
    ],
)
def test_an_extension_that_no_package_owns_hides_a_module(venv, stray, module, severity):
    files = {"pk/__init__.py": "from . import used, _core", "pk/used.py": ""}
    install(venv, "pk", files | {"pk/_core.abi3.so": venv.extension("_core")})
    venv.lab.write(venv.site / "pk" / stray, venv.extension(module))
    answer = venv.scan()
    assert worst(answer) == severity and bool(venv.import_error("pk")) == (severity == "error")
    assert not severity or venv.lab.passes_after(answer.findings[0]["fix"], "scan", "venv", "--strict")


@pytest.mark.parametrize("directory", ["lib", SITE])
def test_a_library_that_no_package_owns_is_a_root_for_the_doctor_too(venv, directory):
    library = venv.lab.write(f"venv/{directory}/libleft.so", lacking(venv, "left"))
    assert venv.lab.loader_error(library)
    assert venv.scan().status == venv.lab.ask("doctor", "venv", "--no-probe").status == 1


@pytest.mark.parametrize("name", ["uv.lock", "requirements.txt"])
def test_a_project_without_an_environment_is_told_to_name_its_requirements(lab, name):
    lab.write(name, "")
    for machine in ((), ON_H100):
        assert lab.ask("scan", ".", *machine).cause("no-native-code")["fix"].endswith(f"scan ./{name}")


@pytest.mark.parametrize(
    "source",
    [
        "def other():\n def load(): pass\n load()\ndef load(): BAD\nother(); load()",
        "def other():\n def load(): BAD\ndef load(): pass\nother(); load()",
        "def log(enabled): pass\nenabled = True\nlog(enabled)\nif enabled: BAD",
        "def f():\n if USE: BAD\nUSE = True\nUSE, why = bool(), ''\nf()",
        "def f():\n if USE: BAD\nUSE = True\nUSE &= bool()\nf()",
        "try: from os import setup\nexcept ImportError: pass\ndef a(): setup()\ndef setup(): BAD\na()",
        "from contextlib import *\noptional = suppress\nwith suppress(OSError), optional(ImportError): BAD",
        "def a(): b()\ndef  b(): BAD\na()",
    ],
)
@pytest.mark.parametrize("module", ["_c", "_through"])
def test_a_function_is_read_in_its_own_scope(venv, source, module):
    gone = venv.lab.defining("built/libgone.so", "gone")
    files = {
        "pk/__init__.py": source.replace("BAD", f"from . import {module}"),
        "pk/_through.py": "from . import _c",
        "pk/_c.so": venv.extension("_c", "gone", libraries=[gone]),
        "pk/_sound.so": venv.extension("_sound"),
    }
    venv.lab.install("pk", "1", files, python=venv.site.parent.name)
    assert venv.scan().status == bool(venv.import_error("pk"))


def test_a_root_is_not_made_optional_by_another_that_tries_to_import_it(venv):
    gone, python = venv.lab.defining("built/libgone.so", "gone"), venv.site.parent.name
    files = {
        "pk/__init__.py": "",
        "pk/core.py": "from . import _c",
        "pk/_c.so": venv.extension("_c", "gone", libraries=[gone]),
        "pk/_sound.so": venv.extension("_sound"),
    }
    venv.lab.install("pk", "1", files, python=python)
    assert venv.import_error("pk.core") and venv.scan().status == 1
    venv.lab.install(
        "another", "1", {"another/__init__.py": "try: import pk\nexcept ImportError: pass"}, python=python
    )
    assert venv.scan().status == 1


def test_a_stray_extension_that_python_passes_over_is_no_error(venv):
    venv.lab.install(
        "pk", "1", {"pk/__init__.py": "import pk.part", "pk/part.py": ""}, python=venv.site.parent.name
    )
    (venv.site / "pk/part.cpython-37m-x86_64-linux-gnu.so").write_bytes(venv.extension("part"))
    assert not venv.import_error("pk") and venv.scan().status == 0
