"""symcheck.exe and its wheel under Wine, beside the Linux command."""

import json
import shutil

import pytest
import wine
from dlls import GCC, dll, on_z
from lab import ROOT, SYMCHECK, Answer


def ask(lab, *arguments, **variables):
    return Answer(wine.run(wine.EXE, *arguments, "--format", "json", cwd=lab.directory, **variables))


def failures(answer):
    found = [each for each in answer.findings if each["severity"] != "note"]
    return sorted((each["cause_id"], each["severity"], each["subject"].rpartition("/")[2]) for each in found)


def imports(directory, code):
    return wine.loads(directory / "python.exe", "-c", code)[1]


def test_the_wheel_names_the_dll_that_torch_lacks(lab):
    python = wine.environment(lab / "win", "torch==2.4.0", "pip") / "python.exe"
    [wheel] = (ROOT / "dist").glob("*-win_amd64.whl")
    installed = wine.run(python, "-m", "pip", "install", "--no-index", on_z(wheel))
    assert installed.returncode == 0, installed.stderr
    real = wine.run(python, "-c", "import torch")
    assert "fbgemm.dll" in real.stderr
    doctor = wine.run(lab / "win/Scripts/symcheck.exe", "doctor")
    assert (
        doctor.returncode == 1 and "libomp140.x86_64.dll" in doctor.stdout and "torch==2.4.1" in doctor.stdout
    )
    from_python = wine.run(python, "-c", "import symcheck; print(symcheck.doctor())")
    assert "libomp140.x86_64.dll" in from_python.stdout, from_python.stderr
    assert wine.run(python, "-m", "symcheck", "doctor").returncode == 1
    for command in (["scan", "win"], ["doctor", "win", "--arch", "H100", "--driver", "591.86"]):
        assert failures(ask(lab, *command)) == failures(lab.ask(*command)) != []
    lab.write("job.log", real.stderr.encode("utf-16"))
    assert "libomp140.x86_64.dll" in str(ask(lab, "explain", "job.log").errors)
    assert "libomp140.x86_64.dll" in str(lab.ask("explain", "job.log").errors)


def test_an_old_msvcp140_that_wins(lab):
    win = wine.environment(lab / "win", "torch==2.9.0", "PyQt5==5.15.11")
    assert not imports(win, "import PyQt5.QtCore, torch")
    answer = lab.ask("scan", "win")
    assert not answer.errors and "pyqt5-qt5 is imported before it" in answer.said("shadowed-symbol")
    shutil.copy(win / wine.SITE / "PyQt5/Qt5/bin/msvcp140.dll", win)
    assert not imports(win, "import torch")
    answer = lab.ask("scan", "win")
    assert "14.26" in answer.said("library-unusable")
    assert failures(ask(lab, "scan", "win")) == failures(answer)


def test_the_founding_reports_packages(lab):
    wine.environment(lab / "win", "nvidia-cutlass-dsl==4.8.0")
    command = ("doctor", "win", "--arch", "sm_120", "--driver", "591.86")
    for answer in (lab.ask(*command), ask(lab, *command)):
        assert answer.status == 0 and "3673" in answer.said("known-issue")


def test_a_long_path_with_any_letters(lab):
    folder = "/".join(["my 模型 (é)"] + ["x" * 50] * 6)
    lab.copy(dll(lab, "m.dll", imports={"gone.dll": ["f"]}), f"{folder}/m.dll")
    for path in (folder.replace("/", "\\"), on_z(lab / folder)):
        answer = ask(lab, "scan", path)
        assert "模型" in answer.said("dependency-not-found") and "/Z:" not in json.dumps(answer.data)
    assert (
        wine.run(
            wine.EXE, "scan", folder, "--format", "json", "-o", f"{folder}\\ü.json", cwd=lab.directory
        ).returncode
        == 1
    )
    assert lab.run(SYMCHECK, "diff", *[f"{folder}/ü.json"] * 2).returncode == 0


@pytest.fixture
def driver(lab):
    path = wine.SYSTEM32 / "nvcuda.dll"
    lab.tool(GCC, "-shared", "-w", ROOT / "tests/windows/nvcuda.c", "-o", path)
    yield
    path.unlink()


def test_the_probe_and_snapshots(lab, driver):
    wine.environment(lab / "win")
    stack = ask(lab, "doctor", "win").data["stack"]["driver"]
    assert stack["cuda"] == "12.8" and "sm_120" in str(stack["gpus"])
    assert ask(lab, "doctor", "win", DRIVER_CRASHES="1").finding("driver-crashed")
    assert ask(lab, "snapshot", "--prefix", "win", "-o", "a.json").status == 0
    assert ask(lab, "snapshot", "--prefix", "win", "-o", "b.json", "--no-probe").status == 0
    native, linux = (
        [row["what"] for row in each.data["differences"]]
        for each in (ask(lab, "diff", "a.json", "b.json"), lab.ask("diff", "a.json", "b.json"))
    )
    assert native == linux != []


@pytest.mark.parametrize(
    "command", [["run", "--", "x"], ["scan", "docker://x"], ["scan", "requirements.txt"], ["fix", "."]]
)
def test_what_it_lacks_says_so(lab, command):
    lab.write("requirements.txt", "torch\n")
    process = wine.run(wine.EXE, *command, cwd=lab.directory)
    assert process.returncode == 2 and "Linux" in process.stderr, process
