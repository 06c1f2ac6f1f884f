"""Rebuilds public reports, and asks whether `scan` names each cause, without and with `--try`.

    tried_reports.py [NAME...]

A report counts if its job really fails. It needs uv, and root for a mount namespace.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from real import SYMCHECK
from reports import rebuild

REPORTS = json.loads(Path(__file__).with_name("tried_reports.json").read_text())
START = """set -e; cd; mount -t tmpfs none ~; cd
gone() {
    for path in $(realpath "$@"); do
        mkdir upper work
        mount -t overlay none -o lowerdir=${path%/*},upperdir=upper,workdir=work ${path%/*}; rm $path
    done
}
stub() {
    ln -s /usr/local/cuda/lib64/stubs/libcuda.so libcuda.so; ln -s libcuda.so libcuda.so.1
    export TRITON_LIBCUDA_PATH=~
}
"""


def run_in(report, prefix, *command):
    script = f'{START}{report.get("shell", "")}\nexec "$@"'
    with tempfile.TemporaryDirectory() as home:
        variables = {"HOME": home, "PATH": f"{prefix}/bin:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1"}
        words = ["unshare", "--mount", "--net", "bash", "-c", script, "bash", *command]
        return subprocess.run(words, env=variables, capture_output=True, text=True, check=False)


def score(report):
    prefix = rebuild(report | {"python": "3.11"})
    if "upgrade" in report:
        subprocess.run([prefix / "bin/python", "-m", "pip", "install", "-qU", *report["upgrade"]], check=True)
    job = run_in(report, prefix, "python", "-c", report["job"])
    print(
        f"## {report['name']}, {report['report']}: exit {job.returncode}", job.stderr.strip()[-300:], sep="\n"
    )
    named = []
    for options in [[], ["--try"]] if job.returncode else []:
        scan = [
            SYMCHECK,
            "scan",
            prefix,
            "--arch",
            report.get("arch", "H100"),
            "--driver",
            "580.95.05",
            "--format",
            "json",
            *options,
        ]
        findings = [
            each
            for each in json.loads(run_in(report, prefix, *scan).stdout)["findings"]
            if each["severity"] != "note"
        ]
        named.append(
            any(
                word.lower() in each["text"].replace(str(prefix), "").lower()
                for each in findings
                for word in report["names"]
            )
        )
        print(
            "named" if named[-1] else "MISSED",
            *options,
            *[each["text"][:600] for each in findings],
            sep="\n",
            flush=True,
        )
    return named


if __name__ == "__main__":
    results = [
        each
        for each in (
            score(report) for report in REPORTS if report["name"] in (sys.argv[1:] or [report["name"]])
        )
        if each
    ]
    by_reading, with_trials = (sum(each[which] for each in results) for which in (0, 1))
    print(f"of {len(results)} that fail, {by_reading} are named without --try, and {with_trials} with it")
    sys.exit(with_trials < 0.8 * len(results))
