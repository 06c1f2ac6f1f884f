"""Scans stock environments, and holds each verdict against the real loader.

    run.py [NAME...]

Each package's top-level modules are imported, and each program is started. An error must be confirmed by
a real failure, and a real failure must be told of by an error or a warning: a note never counts. It needs
uv and micromamba, and about 25 GB.
"""

import os
import sys
import tempfile
from pathlib import Path

from real import LISTED, NATIVE_MESSAGE, create, import_modules, packages_in, scan, site_of

from lab import Lab  # isort: skip


def is_dynamic_program(path):
    if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(b"\x7fELF") and b"/ld-linux-x86-64" in start


def start_commands(prefix):
    """The loader does all its work, and a preloaded library then ends the program before its main."""
    with tempfile.TemporaryDirectory() as directory:
        lab = Lab(directory)
        stopper = lab.compile("stop.so", "int __libc_start_main(void) { _exit(0); }")
        programs = [path for path in prefix.glob("*bin/*") if is_dynamic_program(path)]
        return {str(path): lab.run(path, LD_PRELOAD=stopper, LD_BIND_NOW=1).stderr for path in programs}


def is_about(finding, name, error):
    names = [*finding.get("missing_libraries", []), *finding.get("symbols", []), *finding.get("files", [])]
    return name in names or any(Path(each.partition("@")[0]).name in error for each in names)


def survey(name):
    prefix = create(name, LISTED["stock"][name])
    findings = [each for each in scan(prefix) if each["severity"] != "note"]
    errors = [each for each in findings if each["severity"] == "error"]
    packages = [each for each in packages_in(prefix) if each.libraries]
    modules = [module for each in packages for module in each.modules(site_of(prefix))]
    accused = [each["load_path"][0] for each in errors if "load_path" in each]
    rows = import_modules(prefix, sorted({*modules, *accused})) if modules else {}
    said = start_commands(prefix) | {module: error for module, (error, _) in rows.items()}
    failures = {what: error for what, error in said.items() if NATIVE_MESSAGE.search(error)}

    unconfirmed = [
        each for each in errors if not any(is_about(each, *failure) for failure in failures.items())
    ]
    missed = [
        failure for failure in failures.items() if not any(is_about(each, *failure) for each in findings)
    ]
    counts = [
        len(packages),
        len(said),
        len(failures),
        len(errors),
        len(findings) - len(errors),
        len(unconfirmed),
        len(missed),
    ]
    print(f"| {name} |", " | ".join(map(str, counts)), "|", flush=True)
    for finding in unconfirmed:
        print("  not confirmed:", finding["message"])
    for what, error in missed:
        print("  missed:", what, error.strip()[-200:])
    return not unconfirmed and not missed


if __name__ == "__main__":
    print(
        "| Environment | Native packages | Imports and programs | Real failures "
        "| Errors | Warnings | Unconfirmed | Missed |"
    )
    results = [survey(name) for name in sys.argv[1:] or LISTED["stock"]]
    sys.exit(not all(results))
