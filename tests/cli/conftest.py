import os
import subprocess

import pytest
from lab import CACHE, ROOT, Lab, find_tool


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
