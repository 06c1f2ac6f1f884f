"""A scan's time as the packages grow in number, beside find's, and its memory on a Python file of 50 MB."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from lab import SITE, SYMCHECK, Lab
from random_packages import SUFFIX
from run import medians, peak

COUNTS = (3000, 10000, 30000)
FUNCTION = """
def kernel_{0}(first, second):
    if first:
        return launch(first, second, {0})
    return combine(second).transposed(first)
"""
SOURCES = {
    "one table": lambda: "T = [" + "1," * 25_000_000 + "]\n",
    "many functions": lambda: "".join(map(FUNCTION.format, range(360_000))),
}


def add_packages(site, numbers, broken):
    """Each imports two earlier ones, and a tenth are broken. Lab.install would take minutes for so many."""
    for number in numbers:
        needs = [f"p{number // 2}", f"p{number // 3}"] * (number > 3)
        source = "".join(f"import {name}\n" for name in needs)
        files = {f"p{number}.py": source.encode()}
        if number % 10 == 0:
            (site / f"p{number}").mkdir()
            files = {f"p{number}/__init__.py": f"{source}from . import _c\n".encode()}
            files[f"p{number}/_c{SUFFIX}"] = broken
        record = site / f"p{number}-1.0.dist-info"
        record.mkdir()
        (record / "RECORD").write_text("".join(f"{path},,\n" for path in files))
        (record / "METADATA").write_text("".join(f"Requires-Dist: {name}\n" for name in needs))
        for path, contents in files.items():
            (site / path).write_bytes(contents)


def main():
    # On a disk, making and removing the files takes far longer than all the scans.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        lab = Lab(directory)
        code = "extern int gone; int *use = &gone; void PyInit__c(void) {}"
        broken = lab.compile("broken.so", code, "-nostdlib", "-s", "-Wl,-z,noseparate-code").read_bytes()
        for title, make in SOURCES.items():
            files = {"pk/__init__.py": make() + "from . import _c\n", f"pk/_c{SUFFIX}": broken}
            site = lab.install("pk", "1", files, prefix="large")
            print(f"50 MB of Python, {title}: {peak(lab, SYMCHECK, 'scan', site)} MB", flush=True)
        lab.link("venv/bin/python", Path(sys.executable).resolve())
        site = lab / "venv" / SITE
        site.mkdir(parents=True)
        print("\n| Packages | `scan` | For each package | `find` |\n|---|---|---|---|")
        for earlier, count in zip((0, *COUNTS), COUNTS, strict=False):
            add_packages(site, range(earlier, count), broken)
            scan, find = medians(lab, [[SYMCHECK, "scan", lab / "venv"], ["find", site]], 1, [1, 0])
            print(
                f"| {count:,} | {scan:,.0f} ms | {scan / count * 1000:.0f} µs | {find:,.0f} ms |", flush=True
            )


if __name__ == "__main__":
    main()
