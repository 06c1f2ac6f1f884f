"""Real environments, their packages, and what their own Python makes of them."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from lab import BARE_ENVIRONMENT, CACHE, SYMCHECK

LISTED = json.loads(Path(__file__).with_name("environments.json").read_text())
CONDA = ["micromamba", "create", "-qy", "--override-channels", "-c", "conda-forge", "-p"]
NATIVE_MESSAGE = re.compile(
    r"undefined symbol|shared object|version `.*' not found|static TLS|symbol lookup error|file too short|ELF"
    r"|executable stack|cannot be dlopen|killed by a signal"
    r"|_ARRAY_API|binary incompatibility|multiarray failed"
)


def create(name, recipe):
    prefix = CACHE / "survey" / name
    if not (prefix / ".complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        installer, *packages = recipe.split()
        command = [*CONDA, prefix]
        if installer == "pip":
            subprocess.run(["uv", "venv", "-q", "--python", sys.executable, prefix], check=True)
            command = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", prefix / "bin/python"]
        subprocess.run([*command, *packages], check=True, stdout=subprocess.DEVNULL)
        (prefix / ".complete").touch()
    return prefix


def site_of(prefix):
    return next(
        (path for path in prefix.glob("lib/python3*/site-packages") if not path.parent.is_symlink()), None
    )


@dataclass
class Package:
    name: str
    version: str
    files: list
    requires: set

    @property
    def libraries(self):
        return [
            path for path in self.files if re.search(r"\.so(\.\d+)*$", path.name) and not path.is_symlink()
        ]

    def modules(self, site):
        """Its outermost public modules."""
        paths = [path.relative_to(site) for path in self.files if site in path.parents]
        packages = {path.parent for path in paths if path.name == "__init__.py"}
        names = {".".join(path.parts) for path in packages if packages.isdisjoint(path.parents)}
        names |= {
            path.name.split(".")[0]
            for path in paths
            if len(path.parts) == 1 and path.suffix in (".py", ".so")
        }
        return sorted(
            name for name in names if re.fullmatch(r"(?!test|lib)[A-Za-z]\w*(\.[A-Za-z]\w*)*", name)
        )


def normal(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def packages_in(prefix):
    if (prefix / "conda-meta").is_dir():
        for path in sorted(prefix.glob("conda-meta/*.json")):
            record = json.loads(path.read_text())
            files = [path, *(prefix / name for name in record["files"])]
            yield Package(
                record["name"], record["version"], files, {line.split()[0] for line in record["depends"]}
            )
        return
    for path in sorted(site_of(prefix).glob("*.dist-info/RECORD")):
        name, _, version = path.parent.stem.rpartition("-")
        files = [
            Path(os.path.normpath(path.parents[1] / row[0]))
            for row in csv.reader(path.read_text().splitlines())
        ]
        lines = re.findall(
            r"^Requires-Dist: ([\w.-]+)(?!.*extra)", path.with_name("METADATA").read_text(), re.M
        )
        yield Package(normal(name), version, files, set(map(normal, lines)))


def import_modules(prefix, names, **variables):
    """Each module's error, and the libraries that it loads."""
    with tempfile.TemporaryDirectory() as home:
        output = Path(home) / "imports.jsonl"
        output.touch()
        quiet = {
            "HOME": home,
            "OMP_NUM_THREADS": "1",
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        process = subprocess.run(
            [prefix / "bin/python", Path(__file__).with_name("imports.py"), output, *names],
            env=BARE_ENVIRONMENT | quiet | variables,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        rows = {
            name: (error, set(map(Path, files)))
            for name, error, files in map(json.loads, output.read_text().splitlines())
        }
    return rows or {
        name.removesuffix(".*"): (f"killed by a signal: {process.stderr}", set()) for name in names
    }


def scan(prefix, *options, **variables):
    command = [SYMCHECK, "scan", prefix, *options, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, env=BARE_ENVIRONMENT | variables).stdout)[
        "findings"
    ]
