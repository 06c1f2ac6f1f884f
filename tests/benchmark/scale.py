"""A scan's time as the packages grow in number, beside find's. A tenth of them are broken."""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))

from lab import SITE, SYMCHECK, Lab
from random_packages import SUFFIX
from run import medians

COUNTS = (3000, 10000, 30000)


def add_packages(lab, numbers):
    """Each imports two earlier ones."""
    broken = lab.compile(
        "broken.so", "extern int gone; int *use = &gone; void PyInit__c(void) {}"
    ).read_bytes()
    for number in numbers:
        needs = [f"p{number // 2}", f"p{number // 3}"] * (number > 3)
        source = "".join(f"import {name}\n" for name in needs) + "from . import _c\n" * (number % 10 == 0)
        files = {f"p{number}/__init__.py": source}
        if number % 10 == 0:
            files[f"p{number}/_c{SUFFIX}"] = broken
        lab.install(f"p{number}", "1.0", files, requires=needs)


def main():
    with tempfile.TemporaryDirectory() as directory:
        lab = Lab(directory)
        lab.link("venv/bin/python", Path(sys.executable).resolve())
        print("| Packages | `scan` | For each package | `find` |\n|---|---|---|---|")
        for earlier, count in zip((0, *COUNTS), COUNTS, strict=False):
            add_packages(lab, range(earlier, count))
            scan, find = medians(
                lab, [[SYMCHECK, "scan", lab / "venv"], ["find", lab / "venv" / SITE]], 2, [1, 0]
            )
            print(
                f"| {count:,} | {scan:,.0f} ms | {scan / count * 1000:.0f} µs | {find:,.0f} ms |", flush=True
            )


if __name__ == "__main__":
    main()
