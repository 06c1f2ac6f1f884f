"""Scans stock environments from unrelated fields, and holds each verdict against the real loader.

    run.py [NAME...]

Every extension module is imported and every program is started. Each error must be confirmed by a real
failure, and each real failure must be mentioned by a finding. It needs uv and micromamba, and about 15 GB.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from lab import BARE_ENVIRONMENT, CACHE, SYMCHECK, Lab

ENVIRONMENTS = json.loads((Path(__file__).with_name("environments.json")).read_text())
LOADER_MESSAGE = re.compile(
    r"undefined symbol|cannot open shared object|version `.*' not found|static TLS|symbol lookup error"
    r"|error while loading shared libraries|cannot enable executable stack|cannot be dlopen"
)


def create(name):
    prefix = CACHE / "survey" / name
    if not (prefix / ".complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        installer, *packages = ENVIRONMENTS[name].split()
        if installer == "pip":
            subprocess.run(["uv", "venv", "-q", "--python", "3.11", prefix], check=True)
            command = ["uv", "pip", "install", "-q", "--python", prefix / "bin/python"]
        else:
            command = [
                "micromamba",
                "create",
                "-qy",
                "-p",
                prefix,
                "--override-channels",
                "-c",
                "conda-forge",
            ]
        subprocess.run([*command, *packages], check=True, stdout=subprocess.DEVNULL)
        (prefix / ".complete").touch()
    return prefix


def is_dynamic_program(path):
    if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK) or ".so" in path.name:
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(b"\x7fELF") and b"/ld-linux-x86-64" in start


def start_programs(lab, prefix):
    """The loader does all its work, and a preloaded library then ends the program before its main."""
    stopper = lab.compile("stop.so", "int __libc_start_main(void) { _exit(0); }")
    programs = [path for path in prefix.rglob("*") if is_dynamic_program(path)]
    return {str(path): lab.run(path, LD_PRELOAD=stopper, LD_BIND_NOW=1).stderr for path in programs}


def import_modules(prefix, directory, libraries):
    python = prefix / "bin/python"
    if not python.exists():
        return {}
    output = Path(directory) / "imports.jsonl"
    output.touch()
    subprocess.run(
        [python, Path(__file__).with_name("importer.py"), output, *libraries],
        env=BARE_ENVIRONMENT | {"HOME": directory, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        cwd=directory,
        capture_output=True,
        check=True,
    )
    return dict(json.loads(line) for line in output.read_text().splitlines())


def survey(name):
    prefix = create(name)
    scan = subprocess.run(
        [SYMCHECK, "scan", prefix, "--format", "json"], capture_output=True, env=BARE_ENVIRONMENT
    )
    findings = json.loads(scan.stdout)["findings"]
    errors = [finding for finding in findings if finding["severity"] == "error"]
    accused = sorted({path for finding in errors for path in finding.get("files", []) if ".so" in path})
    with tempfile.TemporaryDirectory() as directory:
        programs, modules = start_programs(Lab(directory), prefix), import_modules(prefix, directory, accused)
    failures = {path: said for path, said in (programs | modules).items() if LOADER_MESSAGE.search(said)}

    mentioned = {path for finding in findings for path in finding.get("files", [])}
    lacking = {name for each in findings for name in each.get("missing_libraries", [])}
    unconfirmed = [finding for finding in errors if not failures.keys() & set(finding.get("files", []))]
    # An import also fails for what another module, which it imports first, lacks.
    missed = [
        path
        for path, said in failures.items()
        if path not in mentioned and not any(os.path.basename(known) in said for known in mentioned | lacking)
    ]
    warnings = sum(finding["severity"] == "warning" for finding in findings)
    counts = [
        len(modules),
        len(programs),
        len(failures),
        len(errors),
        warnings,
        len(unconfirmed),
        len(missed),
    ]
    print(f"| {name} |", " | ".join(map(str, counts)), "|", flush=True)
    for finding in unconfirmed:
        print("  not confirmed:", finding["message"])
    for path in missed:
        print("  not mentioned:", path, failures[path].strip()[-200:])
    return not unconfirmed and not missed


if __name__ == "__main__":
    print("| Environment | Modules | Programs | Real failures | Errors | Warnings | Unconfirmed | Missed |")
    results = [survey(name) for name in sys.argv[1:] or ENVIRONMENTS]
    sys.exit(not all(results))
