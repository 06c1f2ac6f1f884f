"""Rebuilds public reports of GPU packages that fail, and asks whether `doctor` names each cause beforehand.

    reports.py [NAME...]

A cause is named if an error or a warning holds one of the report's words. It needs uv, root for a mount
namespace, and about 20 GB.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from real import CACHE, SYMCHECK

REPORTS = json.loads(Path(__file__).with_name("reports.json").read_text())
HIDING = 'for d in /usr/local/cuda*/; do mount -t tmpfs none "$d"; done; exec "$@"'


def rebuild(report):
    prefix = CACHE / "survey/reports" / report["name"]
    if not prefix.exists():
        subprocess.run(["uv", "venv", "-q", "-p", report["python"], prefix], check=True)
        steps = {"install": ["install"], "then": ["install", "--no-deps"], "remove": ["uninstall"]}
        for key, words in steps.items():
            if report.get(key):
                subprocess.run(["uv", "pip", *words, "-q", "-p", prefix, *report[key]], check=True)
    return prefix


def findings_for(report):
    prefix = rebuild(report)
    variables = {"HOME": os.environ["HOME"], "PATH": f"{prefix}/bin:/usr/bin:/bin"}
    variables |= {
        name: text.replace("{env}", str(prefix)) for name, text in report.get("variables", {}).items()
    }
    command = [
        SYMCHECK,
        "doctor",
        prefix,
        "--arch",
        report["arch"],
        "--driver",
        report["driver"],
        "--format",
        "json",
    ]
    if report.get("hide_toolkit"):
        command = ["unshare", "--mount", "sh", "-c", HIDING, "sh", *command]
    answer = subprocess.run(command, env=variables, capture_output=True, check=False)
    return [each for each in json.loads(answer.stdout)["findings"] if each["severity"] != "note"]


def is_named(report):
    findings = findings_for(report)
    named = any(word.lower() in each["text"].lower() for each in findings for word in report["names"])
    print("named " if named else "MISSED", report["name"], report["report"], report["cause"])
    for each in findings:
        print("   ", each["severity"], each["message"][:200])
    return named


if __name__ == "__main__":
    results = [is_named(report) for report in REPORTS if report["name"] in (sys.argv[1:] or [report["name"]])]
    print(f"{sum(results)} of {len(results)} are named")
    sys.exit(sum(results) < 0.8 * len(results))
