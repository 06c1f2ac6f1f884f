"""imports.py OUTPUT MODULE...: imports each module in a process of its own.

NAME.* stands for NAME's public modules.
OUTPUT gets a line for each: its name, its error, and the libraries that were loaded.
"""

import importlib
import json
import os
import pkgutil
import signal
import sys
import traceback

SECONDS = 120


def record(name, error):
    with open("/proc/self/maps") as maps:
        files = sorted({line.split(None, 5)[5].strip() for line in maps if ".so" in line})
    with open(sys.argv[1], "a") as output:
        print(json.dumps([name, error, files]), file=output)


def attempt(name):
    signal.alarm(SECONDS)
    try:
        module = importlib.import_module(name.removesuffix(".*"))
    except BaseException:
        record(name.removesuffix(".*"), traceback.format_exc()[-3000:])
        return
    record(name.removesuffix(".*"), "")
    signal.alarm(0)
    for inner in pkgutil.iter_modules(getattr(module, "__path__", []) if name.endswith(".*") else []):
        if not inner.name.startswith(("_", "lib")) and "test" not in inner.name:
            in_child(name[:-1] + inner.name)


def in_child(name):
    if not os.fork():
        try:
            attempt(name)
        finally:
            os._exit(0)
    if os.wait()[1]:
        record(name.removesuffix(".*"), "killed by a signal")


for wanted in sys.argv[2:]:
    in_child(wanted)
