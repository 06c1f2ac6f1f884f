"""Breaks a copy of a real environment in one way at a time, and holds each verdict against the real imports.

    breaks.py [--count N] [--seed N] [--try] [NAME...]

A break that makes a top-level import fail must be an error, or a warning where docs/verdicts.md says so.
A note never counts. One that leaves every import working must not be an error, unless a recorded file is
gone or cut, or packages contradict each other. It needs uv and micromamba.

With --try, it judges the trials instead. `scan --try --import MODULE` must fail if the real import does, for
whatever reason. Else it may add no error to those of reading. One module stands for each break: one that
fails if there is one, and else one that loads a file which the break has touched.
"""

import argparse
import collections
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from real import CACHE, CONDA, LISTED, NATIVE_MESSAGE, create, import_modules, packages_in, scan, site_of

WITH_GLIBC = re.compile(r"ld-|lib(c|m|dl|rt|util|pthread|resolv|mvec|python.*)\.so")


class Copy:
    """Its files are hard links, so each is replaced and never written to."""

    def __init__(self, original, directory):
        self.prefix, self.aside, self.changes = directory / "env", directory / "aside", []
        subprocess.run(["cp", "-al", original, self.prefix], check=True)
        self.aside.mkdir()
        self.site, self.is_conda = site_of(self.prefix), (self.prefix / "conda-meta").is_dir()
        self.python = self.site.parent.name.removeprefix("python")

    def remove(self, path):
        saved = path.rename(self.aside / str(len(self.changes))) if os.path.lexists(path) else None
        self.changes.append((path, saved))

    def write(self, path, contents):
        self.remove(path)
        path.write_bytes(contents)

    def uninstall(self, package):
        for path in package.files:
            self.remove(path)
        for directory in sorted(
            {path.parent for path in package.files if self.site in path.parent.parents}, reverse=True
        ):
            if directory.is_dir() and set(os.listdir(directory)) <= {"__pycache__"}:
                self.remove(directory)

    def install(self, directory):
        for source in sorted(directory.rglob("*")):
            path = (self.prefix if self.is_conda else self.site) / source.relative_to(directory)
            if source.is_dir() and not source.is_symlink():
                if not path.exists():
                    self.remove(path)
                    path.mkdir()
            elif source.name != "history":
                self.remove(path)
                os.link(source, path, follow_symlinks=False)

    def restore(self):
        while self.changes:
            path, saved = self.changes.pop()
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
            if saved:
                saved.rename(path)


def download(spec, *options, conda=False):
    directory = CACHE / "survey/downloads" / re.sub(r"\W", "_", " ".join([spec, *options]))
    command = ["uv", "pip", "install", "-q", "--no-deps", "--only-binary", ":all:", *options, "--target"]
    if not directory.exists():
        process = subprocess.run(
            [*(CONDA if conda else command), directory, *["--no-deps"] * conda, spec], capture_output=True
        )
        if process.returncode:
            shutil.rmtree(directory, ignore_errors=True)
            raise LookupError(spec)
    return directory


class Breaker:
    """Each break gives what it did and the files that it touched. LookupError: it does not apply."""

    def __init__(self, copy, seed):
        self.copy, self.pick, self.variables = copy, random.Random(seed).choice, {}
        self.packages = list(packages_in(copy.prefix))
        owners = {name: each for each in self.packages for name in each.modules(copy.site)}
        self.loads = {
            name: files for name, (error, files) in import_modules(copy.prefix, owners).items() if not error
        }
        self.owners, self.loaded = owners, set().union(*self.loads.values())
        self.required = set().union(*(each.requires for each in self.packages))

    def library_of(self, package):
        return self.pick(
            [path for path in package.libraries if path in self.loaded or self.pick(range(8)) == 0]
        )

    def older(self, package):
        if not self.copy.is_conda:
            year = self.pick(["2024", "2025", "2026"])
            return download(
                f"{package.name}<{package.version}",
                "--python-version",
                self.copy.python,
                "--exclude-newer",
                f"{year}-06-01",
            )
        for_python = any(self.copy.site in path.parents for path in package.libraries)
        series = ".".join(package.version.split(".")[: self.pick([1, 2])])
        return download(
            f"{package.name} <{series}" + f" *py{self.copy.python.replace('.', '')}*" * for_python, conda=True
        )

    def replace(self, package, directory):
        self.copy.uninstall(package)
        self.copy.install(directory)
        return directory.name, set(package.libraries)

    def delete(self, package):
        self.copy.remove(path := self.library_of(package))
        return path.name, {path}

    def cut(self, package):
        path = self.library_of(package)
        self.copy.write(path, path.read_bytes()[: path.stat().st_size // 3])
        return path.name, {path}

    def older_file(self, package):
        path = self.library_of(package)
        stem = re.split(r"-\w{8}\b|\.", path.name)[0]
        self.copy.write(path, self.pick(sorted(self.older(package).rglob(f"{stem}[-.]*so*"))).read_bytes())
        return path.name, {path}

    def older_package(self, package):
        return self.replace(package, self.older(package))

    def other_python(self, package):
        if self.copy.is_conda or not any(".cpython-" in path.name for path in package.libraries):
            raise LookupError
        later = f"3.{int(self.copy.python[2:]) + 1}"
        return self.replace(
            package, download(f"{package.name}=={package.version}", "--python-version", later)
        )

    def before_numpy_2(self, package):
        if self.copy.is_conda or "numpy" not in package.requires:
            raise LookupError
        return self.replace(
            package,
            download(package.name, "--python-version", self.copy.python, "--exclude-newer", "2023-12-01"),
        )

    def uninstall(self, package):
        if package.name not in self.required:
            raise LookupError
        self.copy.uninstall(package)
        return package.name, set(package.libraries)

    def slim_system(self, package):
        """The package's files are made to need a system library by a name that it does not have."""
        outside = {
            re.sub(r"(\.so\.\d+).*", r"\1", path.name)
            for path in self.loaded
            if self.copy.prefix not in path.parents
        }
        contents = {path: path.read_bytes() for path in package.libraries}
        names = [name for name in sorted(outside) if name.startswith("lib") and not WITH_GLIBC.match(name)]
        name = self.pick(
            [name for name in names if any(f"\0{name}\0".encode() in data for data in contents.values())]
        )
        users = {path for path, data in contents.items() if f"\0{name}\0".encode() in data}
        for path in users:
            self.copy.write(
                path, contents[path].replace(f"\0{name}\0".encode(), f"\0lik{name[3:]}\0".encode())
            )
        return name, users

    def library_path(self, _):
        spec = self.pick(["libstdcxx-ng<8", "libstdcxx-ng<10", "libgomp<10", "libzlib<1.2.12", "openssl<3.1"])
        directory = download(spec, conda=True) / "lib"
        self.variables = {"LD_LIBRARY_PATH": str(directory)}
        names = tuple(path.name for path in directory.glob("*.so.*"))
        return spec, {path for path in self.loaded if path.name.startswith(names)}


KINDS = [
    Breaker.delete,
    Breaker.cut,
    Breaker.older_file,
    Breaker.delete,
    Breaker.older_package,
    Breaker.other_python,
    Breaker.before_numpy_2,
    Breaker.uninstall,
    Breaker.slim_system,
    Breaker.library_path,
]


def affected_modules(breaker, kind, package, touched):
    names = [
        name for name, files in breaker.loads.items() if files & touched or breaker.owners[name] is package
    ]
    names = [name for name in names if kind != "uninstall" or breaker.owners[name] is not package]
    # Those that load least come first, and a few tell enough.
    return sorted(names, key=lambda name: (breaker.owners[name] is not package, len(breaker.loads[name])))


def failing_imports(breaker, kind, package, touched):
    names = affected_modules(breaker, kind, package, touched)
    # A root's failure is the one that decides.
    roots = [name for name in names[4:] if breaker.owners[name].name not in breaker.required]
    rows = import_modules(breaker.copy.prefix, names[:4] + roots[:4], **breaker.variables) if names else {}
    # Another release may also differ in its Python code, and that is not ours to find.
    any_counts = kind not in ("older_package", "uninstall", "before_numpy_2")
    return {
        name: error
        for name, (error, _) in rows.items()
        if error and (any_counts or NATIVE_MESSAGE.search(error))
    }


def is_confirmed(breaker, finding):
    site = breaker.copy.site
    files = [Path(name).relative_to(site) for name in finding.get("files", []) if site in Path(name).parents]
    names = [".".join([*path.parent.parts, path.name.split(".")[0]]) for path in files]
    rows = import_modules(
        breaker.copy.prefix,
        [name for name in names if ".lib" not in name][:8] + finding.get("load_path", [])[:1],
        **breaker.variables,
    )
    return any(error for error, _ in rows.values()) or not files


def judge(breaker, kind, package, touched, known):
    failing = failing_imports(breaker, kind, package, touched)
    new = [
        each
        for each in scan(breaker.copy.prefix, **breaker.variables)
        if (each["severity"], each["message"]) not in known
    ]
    errors = [each for each in new if each["severity"] == "error"]
    warnings = {each["cause_id"] for each in new if each["severity"] == "warning"}
    if failing:
        spares_roots = all(breaker.owners[name].name in breaker.required for name in failing)
        may_warn = "file-size-differs" in warnings or (warnings and kind == "slim_system" and spares_roots)
        outcome = "error" if errors else "warning, as specified" if may_warn else "MISSED"
        return (
            outcome,
            f"{next(iter(failing))}: {next(iter(failing.values())).strip()[-200:]!r}; warnings: {warnings}",
        )
    excused = kind in ("delete", "cut") or all(
        "other_package" in each or "requirement" in each for each in errors
    )
    if excused or any(is_confirmed(breaker, each) for each in errors):
        return "no top-level import fails", ""
    return "FALSE ERROR", errors[0]["message"]


def judge_trial(breaker, kind, package, touched, _):
    prefix, module, error = breaker.copy.prefix, None, ""
    for module in affected_modules(breaker, kind, package, touched)[:2] or [min(breaker.loads)]:
        if error := import_modules(prefix, [module], **breaker.variables)[module][0]:
            break
    findings = scan(prefix, "--try", "--import", module, **breaker.variables)
    errors = [each for each in findings if each["severity"] == "error"]
    if error:
        return "error" if errors else "MISSED", f"{module}: {error.strip()[-200:]!r}"
    by_trial = [each["message"] for each in errors if "trial" in each]
    return ("FALSE ERROR", by_trial[0]) if by_trial else ("the import works", "")


def run(name, count, seed, tries):
    tally, done = collections.Counter(), set()
    original = create(name, LISTED["breaks"][name])
    with tempfile.TemporaryDirectory(dir=original.parent) as directory:
        breaker = Breaker(Copy(original, Path(directory)), seed)
        known = {(each["severity"], each["message"]) for each in scan(breaker.copy.prefix)}
        used = [
            each
            for each in breaker.packages
            if breaker.loaded & set(each.libraries) and each.name != "python"
        ]
        for attempt in range(count * 20):
            kind, package, breaker.variables = KINDS[attempt % len(KINDS)], breaker.pick(used), {}
            try:
                what, touched = kind(breaker, package) if len(done) < count else (None, None)
            except LookupError:
                what = None
            if what and (kind, what, package.name * (not breaker.variables)) not in done:
                done.add((kind, what, package.name * (not breaker.variables)))
                outcome, detail = (judge_trial if tries else judge)(
                    breaker, kind.__name__, package, touched, known
                )
                tally[outcome] += 1
                if outcome.isupper():
                    print(
                        f"{outcome}: {name}, {kind.__name__} of {package.name}, {what}: {detail}", flush=True
                    )
            breaker.copy.restore()
    print(name, dict(tally), flush=True)
    return tally


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(LISTED["breaks"]))
    parser.add_argument("--count", type=int, default=52, help="breaks of each environment")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--try", dest="tries", action="store_true", help="judge the trials")
    options = parser.parse_args()
    total = sum(
        (run(name, options.count, options.seed, options.tries) for name in options.names),
        collections.Counter(),
    )
    found = total["error"] + total["warning, as specified"]
    print(f"{total.total()} breaks: {dict(total)}")
    sys.exit(bool(total["FALSE ERROR"]) or found < (1 if options.tries else 0.98) * (found + total["MISSED"]))
