"""What was written against a release keeps working. The release itself says what that is."""

import json
import os
import re
import subprocess
import sys

import pytest
from lab import BUILD, MODULE, PYTHON_PACKAGE, ROOT, RUNTIME, SYMCHECK, system_library

RELEASES = ["5c1d2d6", "d2bf867", "616dd75"]
LIBZ = system_library("libz.so.1")


@pytest.fixture(scope="module", params=RELEASES)
def released(tmp_path_factory, request):
    """Its source tree."""
    directory = tmp_path_factory.mktemp("released")
    archive = subprocess.run(["git", "-C", ROOT, "archive", request.param], capture_output=True)
    if archive.returncode:
        pytest.skip(f"the checkout does not have the commit {request.param}")
    subprocess.run(["tar", "x", "-C", directory], input=archive.stdout, check=True)
    return directory


@pytest.mark.parametrize("name", ["check", "load"])
def test_its_c_tests_pass_with_its_headers_and_this_library(lab, released, name):
    defines = [f'-DFIXTURES="{BUILD}/fixtures"', f'-DSTORED="{released}/tests/stored"', "-DSANITIZED=0"]
    sources = [released / f"tests/unit/{file}.c" for file in (f"{name}_test", "unit")]
    # One of them sets the member that a later release may add, and this is that release.
    sources[0].write_text(re.sub(r".*&longer.known\), \"bad-input\".*", "", sources[0].read_text()))
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsymcheck", "-lcunit", "-pthread"]
    lab.tool("cc", "-D_GNU_SOURCE", f"-I{released}/include", *defines, *sources, *link, "-o", "tests")
    lab.tool(lab / "tests", timeout=300)


def test_its_executor_runs(lab, released, tool):
    llvm = lab.tool(tool("llvm-config-19"), "--cflags", "--ldflags", "--libs").split()
    link = [f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-lsymcheck-core", *llvm]
    lab.tool(
        "cc",
        "-DWITH_SYMCHECK",
        f"-I{released}/include",
        released / "examples/executor.c",
        *link,
        "-o",
        "executor",
    )
    assert lab.tool(lab / "executor", MODULE, "add_one", CUTE_DSL_LIBS=RUNTIME) == "add_one(1 2 3) = 2 3 4\n"


def test_a_script_for_its_python_api_runs(lab, released):
    script = f"""if 1:
        import ctypes, inspect, symcheck
        report = symcheck.check({str(MODULE)!r}, libs={LIBZ!r}, entry="add_one")
        finding = report.findings[0]
        print(report.ok, finding.code, finding.severity, len(finding.symbols), report.modules[0].kind)
        with symcheck.load({str(MODULE)!r}, libs=[{str(RUNTIME)!r}], define="unused") as loaded:
            print(loaded.lookup("add_one") > 0)
        for name in symcheck.__all__:
            member = getattr(symcheck, name)
            inner = [*getattr(member, "__annotations__", ()), *dir(member)]
            print(name, *[f"{{name}}.{{each}}" for each in inner if not each.startswith("_")])"""
    # The released package finds the library by its name.
    before = lab.tool(sys.executable, "-c", script, PYTHONPATH=released / "src/python", LD_LIBRARY_PATH=BUILD)
    now = lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE)
    assert now.splitlines()[:2] == before.splitlines()[:2] and set(before.split()) <= set(now.split())


def test_every_flag_and_code_is_still_there(lab, released):
    flags = set(re.findall(r"--[a-z][a-z-]+", (released / "src/cli/completions/symcheck.bash").read_text()))
    assert len(flags) > 20
    for flag in flags:
        assert flag in lab.tool(SYMCHECK, "--help")
    for code in re.findall(r"^## ([a-z-]+)$", (released / "docs/findings.md").read_text(), re.M):
        assert lab.tool(SYMCHECK, "explain", code).startswith(f"## {code}\n")


def members(value, path=""):
    if isinstance(value, dict):
        return {path} | {inner for key, each in value.items() for inner in members(each, f"{path}.{key}")}
    return {path}.union(*(members(each, path) for each in value)) if isinstance(value, list) else {path}


def test_reports_fit_its_schema_and_have_its_members(lab, released):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((released / "docs/schemas/report.schema.json").read_text())
    lab.install_dsl()
    lab.env |= {"VIRTUAL_ENV": str(lab / "venv"), "LD_LIBRARY_PATH": str(lab.driver())}
    stored = released / "tests/stored"
    check = [MODULE, "-L", LIBZ]
    commands = [
        check,
        [MODULE, "--probe", "--why", "_cudaSetDevice"],
        [*check, "--target", stored / "snapshot-1.json"],
        [
            *check,
            "--entry",
            "absent",
            "--accept",
            stored / "policy-1.json",
            "--profile",
            stored / "profile-1.json",
        ],
        [*check, "--target", stored / "snapshot-1.json", "--target", ROOT / "tests/stored/snapshot-2.json"],
        ["scan", "venv"],
        ["doctor"],
        ["doctor", "--pid", os.getpid()],
        ["diff", stored / "snapshot-1.json", ROOT / "tests/stored/snapshot-2.json"],
        ["supports", "venv"],
        ["diff", "failed.json", "passed.json"],
    ]
    for name, library in {"failed.json": LIBZ, "passed.json": RUNTIME}.items():
        lab.write(name, json.dumps(lab.ask(MODULE, "-L", library).data))
    seen = set()
    for command in commands:
        answer = lab.ask(*command)
        assert answer.status != 2, answer
        jsonschema.validate(answer.data, schema)
        seen |= members(answer.data)
    assert members(json.loads((stored / "report-1.json").read_text())) <= seen
    # These take an installer or a real export of the DSL.
    elsewhere = {"command", "mends", "changes", "runtime"}
    assert {f".{name}" for name in schema["properties"].keys() - elsewhere} <= seen


def test_every_cause_id_is_still_there(released):
    sources = "".join(path.read_text() for path in (released / "src").rglob("*.c"))
    before = set(re.findall(r'sc_cause \w+ = \{\s*"([a-z0-9-]+)"', sources))
    for path in (released / "src").glob("report/causes.json"):
        rows = json.loads(path.read_text())["causes"]
        before |= {row.get("id", name.replace("_", "-")) for name, row in rows.items()}
    causes = {}
    for path in (ROOT / "src").rglob("causes.json"):
        causes |= json.loads(path.read_text())
    assert before <= {row.get("id", name.replace("_", "-")) for name, row in causes.items()}
    assert len(before) > 100 or "cause_id" not in sources
