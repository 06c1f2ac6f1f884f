"""Builds small wheels, installs them with the real pip, and asks the real interpreter."""

import base64
import hashlib
import re
import shlex
import sysconfig
import zipfile
from pathlib import Path

from lab import find_tool, site_of


def pin_of(wanted):
    """A wheel of the index is asked for by name, or its installer would record that it came from a file."""
    is_of_index = isinstance(wanted, Path) and wanted.parent.name == "wheels"
    return "==".join(wanted.name.split("-")[:2]) if is_of_index else wanted


class Environment:
    def __init__(self, lab, prefix):
        self.lab, self.prefix, self.site = lab, prefix, site_of(prefix)
        self.python = prefix / "bin/python"
        lab.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(lab / "wheels"), "PIP_NO_COMPILE": "0"}

    def extension(self, name, *needs, libraries=(), runpath="$ORIGIN", code=""):
        """The bytes of an extension module that calls those functions when it is imported."""
        source = f"""#include <Python.h>
            {code} {"".join(f"int {need}(void);" for need in needs)}
            static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", 0, -1}};
            PyMODINIT_FUNC PyInit_{name}(void) {{
                {"".join(f"{need}();" for need in needs)} return PyModule_Create(&definition);
            }}"""
        flags = [f"-I{sysconfig.get_path('include')}", *libraries, f"-Wl,-rpath,{runpath}"]
        return self.lab.compile(f"built/{name}.so", source, *flags).read_bytes()

    def wheel(self, name, version, files, requires=()):
        stem = f"{name.replace('-', '_')}-{version}"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        for extra in sorted(set(re.findall(r'extra == "(\w+)"', " ".join(requires)))):
            metadata += f"Provides-Extra: {extra}\n"
        files = files | {
            f"{stem}.dist-info/METADATA": metadata + "".join(f"Requires-Dist: {each}\n" for each in requires),
            f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-any\n",
        }
        path, record = self.lab.write(f"wheels/{stem}-py3-none-any.whl", ""), f"{stem}.dist-info/RECORD,,\n"
        with zipfile.ZipFile(path, "w") as wheel:
            for member, contents in files.items():
                data = contents.encode() if isinstance(contents, str) else contents
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
                record += f"{member},sha256={digest},{len(data)}\n"
                wheel.writestr(member, data)
            wheel.writestr(f"{stem}.dist-info/RECORD", record)
        return path

    def install(self, *wheels):
        self.lab.tool(self.python, "-m", "pip", "install", "-q", "--no-deps", *map(pin_of, wheels))

    def import_error(self, modules, **variables):
        """Empty if the import works."""
        process = self.lab.run(self.python, "-c", f"import {modules}", **variables)
        return process.stderr if process.returncode else ""

    def scan(self, *options, **variables):
        return self.lab.ask("scan", self.prefix, *options, **variables)

    def is_mended_by(self, finding, modules):
        """Runs the fix as it is printed, and then the import."""
        fix = finding["fix"]
        if fix.startswith("symcheck fix "):
            path = f"{self.lab.env['PATH']}:{Path(find_tool('uv')).parent}"
            fix = self.lab.ask(
                *shlex.split(fix, comments=True)[1:], PATH=path, HOME=self.lab / "home", UV_NO_CACHE=1
            ).data["command"]
        script = f'set -e; {fix}\n"$0" -c "import {modules}"'
        process = self.lab.run("bash", "-c", script, self.python, stdin="y\n")
        assert process.returncode == 0, process.stderr
        return True
