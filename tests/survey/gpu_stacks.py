"""Scans stock GPU stacks for GPUs that their docs list. Any error is taken for a false one.

    gpu_stacks.py [REQUIREMENTS...]

It needs uv, and about 20 GB.
"""

import json
import re
import sys
from pathlib import Path

from real import create, scan

STACKS = json.loads(Path(__file__).with_suffix(".json").read_text())


def survey(requirements):
    prefix = create(re.sub(r"\W+", "-", requirements), f"pip {requirements}")
    findings = scan(prefix, "--arch", STACKS[requirements], "--driver", "580.95.05")
    print(requirements, flush=True)
    for each in findings:
        if each["severity"] != "note":
            print(f"  {each['severity']}: {each['message']}")
    return all(each["severity"] != "error" for each in findings)


if __name__ == "__main__":
    results = [survey(requirements) for requirements in sys.argv[1:] or STACKS]
    sys.exit(not all(results))
