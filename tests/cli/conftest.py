import functools
import os
import re
import shutil
import subprocess
import sys

import pytest
from environment import Environment
from lab import CACHE, ROOT, Lab, find_tool
from projects import Project


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    # Where it is set, as in CI, a skip whose reason does not match it is a failure.
    expected = os.environ.get("EXPECTED_SKIPS")
    if report.skipped and expected and not re.search(expected, report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"an unexpected skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def pristine_venv(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pristine") / "venv"
    subprocess.run([sys.executable, "-m", "venv", directory], check=True)
    return directory


@pytest.fixture
def venv(lab, pristine_venv):
    """A real virtual environment, with pip, in lab / "venv"."""

    def copy(source, target):
        # No test writes to pip's own modules, which are most of the files.
        return (os.link if source.endswith((".py", ".pyc")) else shutil.copy2)(source, target)

    shutil.copytree(pristine_venv, lab / "venv", symlinks=True, copy_function=copy)
    return Environment(lab, lab / "venv")


@pytest.fixture
def project(request, lab, tool, pristine_venv):
    installer = getattr(request, "param", "uv")
    lab.env["HOME"] = str(lab / "home")
    if installer == "uv":
        lab.tool(tool("uv"), "venv", "--no-cache", "--python", sys.executable, "venv")
    else:
        shutil.copytree(pristine_venv, lab / "venv", symlinks=True)
    made = Project(lab, installer)
    made.offer_torch("2.1", "old")
    made.offer_torch("2.2", "new")
    return made


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def tool():
    """Finds a program, or skips the test."""
    return lambda *names: find_tool(*names) or pytest.skip(f"{names[0]} is not installed")


@pytest.fixture(scope="session")
def real():
    """The directory of real packages of that name, as tests/run.sh --real installs them."""

    def find(name):
        path = CACHE / "packages" / name
        return (
            path if path.exists() else pytest.skip(f"{name} is not installed; tests/run.sh --all installs it")
        )

    return find


@pytest.fixture(scope="session")
def gpu_library(tmp_path_factory):
    """The bytes of a library from nvcc, with a kernel for targets such as sm_80 and compute_80."""
    nvcc, directory = (
        find_tool("nvcc") or pytest.skip("nvcc is not installed"),
        tmp_path_factory.mktemp("gpu"),
    )

    @functools.cache
    def build(*targets):
        codes = [f"-gencode=arch=compute_{target.partition('_')[2]},code={target}" for target in targets]
        command = [
            nvcc,
            "-shared",
            "-Xcompiler=-fPIC",
            *codes,
            ROOT / "fixtures/device/kernel.cu",
            "-o",
            "k.so",
        ]
        subprocess.run(command, cwd=directory, check=True)
        return (directory / "k.so").read_bytes()

    return build


@pytest.fixture(scope="session")
def export(real, tmp_path_factory):
    """Runs a script of fixtures/dsl with a real DSL, and gives the directory that it wrote to."""
    done = {}

    def run(version, script="add_one", arch="sm_90a", *extra):
        key = (version, script, arch, extra)
        if key not in done:
            python, directory = real(f"dsl-{version}") / "bin/python", tmp_path_factory.mktemp("export")
            environment = {"CUTE_DSL_ARCH": arch, "PATH": os.environ["PATH"]}
            subprocess.run(
                [python, ROOT / f"fixtures/dsl/{script}.py", directory, *extra], check=True, env=environment
            )
            done[key] = directory
        return done[key]

    return run
