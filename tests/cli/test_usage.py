"""run --record and --usage. Each verdict is held against the job itself."""

import json
import signal
import sys
import sysconfig

import pytest
from lab import ROOT, SYMCHECK, system_library

LATE = """import ctypes, os, subprocess
def work():
    ctypes.CDLL("lib" + "first.so.%d" % {major})
    ctypes.CDLL(os.path.join(os.path.dirname(__file__), "lib" + "own.so"))
    subprocess.run(["packer"], check=True)
    try:
        from . import _optional
    except ImportError:
        pass
"""
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
STORED = ROOT / "tests/stored/usage-1.json"


class Project:
    """A package that opens two libraries and starts a tool at first use, beside one that is broken."""

    def __init__(self, lab):
        self.lab = lab
        lab.tool(sys.executable, "-m", "venv", "--without-pip", "venv")
        self.python = lab / "venv/bin/python"
        lab.env |= {"LD_LIBRARY_PATH": str(lab / "system"), "PATH": f"{lab / 'tools'}:/usr/bin:/bin"}
        lab.defining("system/libfirst.so.1", "f", flags=[lab.defining("system/libdeep.so", "g")])
        lab.compile("tools/packer", "int main() { return 0; }")
        self.broken = self.extension("_optional", lab.defining("built/libabsent.so", "f"))
        self.site = self.install("1", 1)
        lab.install(
            "backend",
            "1",
            {"backend/__init__.py": "from . import _optional", "backend/_optional.so": self.broken},
        )

    def extension(self, name, *libraries):
        source = f"""void *PyModule_Create2();
            struct {{ long head[5]; char *name; long rest[7]; }} own = {{{{1}}, "m", {{0, -1}}}};
            void *PyInit_{name}() {{ return PyModule_Create2(&own, 3); }}"""
        return self.lab.compile(f"built/{name}.so", source, *libraries).read_bytes()

    def install(self, version, major, own=None):
        files = {
            "app/__init__.py": "from . import _core",
            "app/late.py": LATE.format(major=major),
            f"app/_core{SUFFIX}": self.extension("_core"),
            "app/_optional.so": self.broken,
            "app/libown.so": own or self.lab.defining("built/libown.so", "f").read_bytes(),
        }
        return self.lab.install("app", version, files, python=f"python3.{sys.version_info.minor}")

    def job(self, *start):
        return self.lab.run(
            *start, "sh", "-c", '"$0" -c "import app.late; app.late.work()"; exit', self.python
        )

    def scan(self, usage=STORED):
        return self.lab.ask("scan", "venv", "--usage", usage)


@pytest.fixture
def project(lab):
    return Project(lab)


def record(path="usage.json"):
    return SYMCHECK, "run", "--record", path, "--"


def test_a_record_holds_what_was_used_and_no_path_of_the_machine(lab, project):
    job = project.job(*record())
    assert (job.returncode, job.stderr) == (0, "")
    assert json.loads((lab / "usage.json").read_text()) == json.loads(STORED.read_text())


def test_a_package_that_the_job_does_not_touch_is_no_error(lab, project):
    assert lab.ask("scan", "venv").status == 1 and project.job().returncode == 0
    assert project.scan().status == 0


@pytest.mark.parametrize(
    "path",
    [
        "system/libfirst.so.1",
        "system/libdeep.so",
        "tools/packer",
        "{}/app/libown.so",
        "{}/app/_core" + SUFFIX,
    ],
)
def test_what_the_job_uses_cannot_be_missed(lab, project, path):
    (lab / path.format(project.site)).unlink()
    answer = project.scan()
    assert project.job().returncode == answer.status == 1
    assert len(answer.errors) == 1 and path.rpartition("/")[2].partition(".")[0] in answer.errors[0]["text"]


def test_a_record_that_no_longer_fits_is_a_warning_and_the_package_is_read(lab, project):
    lab.tool("rm", "-r", project.site / "app-1.dist-info", "system/libfirst.so.1")
    lab.defining("system/libfirst.so.2", "f")
    project.install("2", 2)
    answer = project.scan()
    assert (
        project.job().returncode == answer.status == 0 and "app 1" in answer.cause("usage-outdated")["text"]
    )
    lab.write(project.site / "app/__init__.py", "from . import _optional")
    assert project.job().returncode == project.scan().status == 1


def test_a_recorded_build_stands_for_the_choice(lab, project):
    def install(**builds):
        files = {f"ops/libops_{name}.so": contents for name, contents in builds.items()}
        lab.install("ops", "1", files | {"ops/__init__.py": ""})

    sound = lab.defining("built/libops.so", "f").read_bytes()
    entry = {"name": "libops_cu12.so", "in": "site", "path": "ops/libops_cu12.so"}
    usage = lab.write("usage.json", json.dumps({"usage": 1, "libraries": [entry]}))
    install(cu12=project.broken, cu13=sound)
    assert project.scan(usage).status == 0
    install(cu12=project.broken, cu13=project.broken)
    assert project.scan(usage).status == 1


def test_a_library_that_the_job_opened_is_judged_for_another_gpu(lab, project, gpu_library):
    project.install("1", 1, gpu_library("sm_90"))
    lab.install("kernels", "1", {"kernels/libother.so": gpu_library("sm_80", "sm_90")})
    for arch, status in (("sm_90", 0), ("sm_80", 1)):
        assert lab.ask("scan", "venv", "--usage", STORED, "--arch", arch).status == status


def test_the_parts_of_a_compiler_are_recorded(lab):
    lab.write("m.c", "int main() {}")
    lab.tool(*record(), "gcc", "m.c")
    tools = {tool["name"]: tool for tool in json.loads((lab / "usage.json").read_text())["tools"]}
    assert {"gcc", "cc1", "as", "ld"} <= tools.keys() and tools["cc1"]["asker"] == "gcc"
    assert lab.ask("scan", "a.out", "--usage", "usage.json").status == 0


def test_jemalloc_can_be_preloaded(lab):
    jemalloc = system_library("libjemalloc.so.2")
    if "/" not in jemalloc:
        pytest.skip("jemalloc is not installed")
    job = lab.run(
        *record(), sys.executable, "-c", "import threading; threading.Thread().start()", LD_PRELOAD=jemalloc
    )
    assert (job.returncode, job.stderr) == (0, "")


def test_only_a_record_uses_the_auditor(lab):
    assert lab.run(SYMCHECK, "run", "--", "printenv", "LD_AUDIT").stdout == ""


def test_a_job_that_fails_leaves_an_earlier_record_whole(lab):
    earlier = lab.write("usage.json", "earlier")
    assert "was not written" in lab.run(*record(), "false").stderr and earlier.read_text() == "earlier"
    assert lab.run(*record(), "sh", "-c", "kill $$").returncode == -signal.SIGTERM
    assert json.loads(earlier.read_text())["usage"] == 1


@pytest.mark.parametrize("path", ["absent/usage.json", ".", ""])
def test_a_file_that_cannot_be_written_is_refused_before_the_job(lab, path):
    assert lab.run(*record(path), "touch", "ran").returncode == 2 and not (lab / "ran").exists()


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ('{"usage": 2}', "newer"),
        ('{"policy": 1}', "not a usage"),
        ('{"usage": 1, "tools": [{}]}', "name"),
        ("{", "usage.json"),
    ],
)
def test_a_file_that_is_no_record(lab, text, word):
    process = lab.run(SYMCHECK, "scan", ".", "--usage", lab.write("usage.json", text))
    assert process.returncode == 2 and word in process.stdout + process.stderr
