"""Random environments, each with one broken native file, and what the real Python makes of them."""

import json
import random
import shutil
import sys
import sysconfig
from dataclasses import dataclass, field
from textwrap import indent

SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
PYTHON = f"python{sys.version_info.major}.{sys.version_info.minor}"
EXTENSIONS = ["_core", "_fa2", "_fa3"]
# Names that mean nothing to Python or the loader: those of tests and build scripts, and of real packages.
PACKAGE_NAMES = [
    "example",
    "examples",
    "docs",
    "tests",
    "test_rig",
    "attest",
    "setup",
    "benchmarks",
    "conftest",
    "nvidia_tools",
    "cuda_utils",
    "rt_gpu",
    "pytest",
    "scipy",
    "library",
    "cv2",
    "pk_cu12",
]
MODULE_NAMES = [
    "setup",
    "test",
    "tests",
    "test_ops",
    "conftest",
    "example",
    "docs",
    "latest",
    "benchmarks",
    "boot",
    "cuda",
    "main",
    "libs",
]
FOLDERS = ["usr/src/app", "library", "tests/env", "CMakeFiles/x.dir", "build", "opt/cuda12"]
BREAKS = ["lacks library", "lacks library", "gone", "cut", "other Python"]

# In each, @ stands for the statement that loads.
SURE = [
    "@",
    "import os; @  # noqa",
    'if __name__ != "__main__":\n    @',
    "import warnings\nwith warnings.catch_warnings():\n    @",
    "try:\n    @\nexcept Exception as error:\n    raise ImportError('see the manual') from error",
    "try:\n    @\nexcept Exception:\n    if len(__name__):\n"
    "        raise\n    else:\n        raise RuntimeError",
    "try:\n    @\nexcept KeyError:\n    pass",
    "try:\n    @\nfinally:\n    done = True",
    "import sys\nif sys.platform == 'win32':\n    pass\nelif sys.version_info >= (3, 8):\n    @",
    "import platform\nLINUX = platform.system().lower().startswith('lin')\nif LINUX and not 0:\n    @",
    "import os\nif not os.environ.get('NO_NATIVE_CODE'):\n    @",
    "def start():\n    @\nstart()",
    "class Holder:\n    @",
    "# a stray \"\"\"\nfor each in ('a', 'b'):\n    @",
]
OPTIONAL = [
    "try:\n    @\nexcept Exception:\n    pass",
    "try:\n    @\nexcept (OSError, ImportError):\n    fallback = True",
    "import contextlib\nwith contextlib.suppress(ImportError, OSError):\n    @",
    "def later():\n    @",
    "import sys\nif sys.platform.startswith('darwin'):\n    @",
    "import sys\nif sys.version_info[:2] < (3, 6):\n    @",
    "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    @",
    "if __name__ == '__main__':\n    @",
    "# @",
    '"""\n@\n"""',
]
IMPORTS = [
    "from . import {name}",
    "from .{name} import __name__ as _",
    "import {package}.{name}",
    "from {package} import ({name} as _,)",
    "import importlib; importlib.import_module('.{name}', __package__)",
]
OPENS = [
    "import ctypes, os; ctypes.CDLL(os.path.join(os.path.dirname(__file__), '{name}'))",
    "import ctypes, pathlib; path = pathlib.Path(__file__).parent / '{name}'; "
    "ctypes.cdll.LoadLibrary(str(path))",
]
# Each attempt has a process of its own.
IMPORTER = """
import importlib, json, os, sys
def works(name):
    if not os.fork():
        try: importlib.import_module(name); os._exit(0)
        finally: os._exit(1)
    return os.wait()[1] == 0
print(json.dumps({name: works(name) for name in sys.argv[1:]}))"""


@dataclass
class Package:
    name: str
    files: dict = field(default_factory=dict)
    requires: list = field(default_factory=list)
    public: list = field(default_factory=list)
    is_requested: bool = False


class Binaries:
    """Each native file, sound and lacking a library."""

    def __init__(self, lab):
        outside = lab.defining("outside/liboutside.so.7", "outside")
        self.built = {}
        for lacking in (False, True):
            flags = [outside] if lacking else []
            self.built["libengine.so", lacking] = lab.defining(
                "b/libengine.so", "f", flags=flags
            ).read_bytes()
            for name in EXTENSIONS:
                source = f"""#include <Python.h>
                    static PyModuleDef definition = {{PyModuleDef_HEAD_INIT, "{name}", 0, -1}};
                    PyMODINIT_FUNC PyInit_{name}(void) {{ return PyModule_Create(&definition); }}"""
                built = lab.compile(f"b/{name}.so", source, f"-I{sysconfig.get_path('include')}", *flags)
                self.built[name + SUFFIX, lacking] = built.read_bytes()


class Case:
    def __init__(self, lab, binaries, seed, is_renamed=False):
        """One seed gives the same packages under either set of names."""
        self.lab, self.binaries, self.random = lab, binaries, random.Random(seed)
        self.packages = []
        names, naming = [f"pk{number}" for number in range(4)], random.Random(seed)
        self.inner, *self.parts = "_inner", *(f"part{number}" for number in range(4))
        self.prefix = "venv"
        if is_renamed:
            names = naming.sample(PACKAGE_NAMES, 4)
            self.parts = naming.sample(MODULE_NAMES, 4)
            self.inner = "_" + naming.choice(MODULE_NAMES)
            self.prefix = naming.choice(FOLDERS) + "/venv"
        for number in range(self.random.randint(1, 4)):
            self.packages.append(self.make_package(names[number]))
        self.broken = self.random.choice(self.packages)
        self.file = self.random.choice([path for path in self.broken.files if path.endswith(".so")])
        self.kind = self.random.choice(BREAKS if SUFFIX in self.file else BREAKS[:-1])
        self.install()

    def __repr__(self):
        sources = [
            f"--- {path}\n{text}"
            for package in self.packages
            for path, text in package.files.items()
            if path.endswith(".py")
        ]
        return "\n".join([f"{self.file}: {self.kind}; roots: {[each.name for each in self.roots]}", *sources])

    def styled(self, statement):
        style = self.random.choice(SURE if self.random.random() < 0.55 else OPTIONAL)
        if self.random.random() < 0.2:
            style = (
                self.random.choice(SURE).replace("    @", indent(style, "    "))
                if "start" not in style and "# @" not in style
                else style
            )
        return style.replace("@", statement) + "\n"

    def make_package(self, name):
        pick = self.random.choice
        package = Package(name, is_requested=self.random.random() < 0.2)
        package.public = self.parts[: self.random.randint(0, 4)]
        modules = ["__init__", self.inner, *package.public]
        sources = dict.fromkeys(modules, "")
        for native in [
            *self.random.sample(EXTENSIONS, self.random.randint(1, 3)),
            *pick([[], ["libengine.so"]]),
        ]:
            is_library = native.startswith("lib")
            file = native if is_library else native + SUFFIX
            package.files[f"{name}/{file}"] = self.binaries.built[file, False]
            statement = pick(OPENS if is_library else IMPORTS).format(package=name, name=native)
            sources[pick(modules)] += self.styled(statement)
        for module in ["__init__", *package.public]:
            if self.random.random() < 0.6:
                sources[module] += self.styled(pick(IMPORTS).format(package=name, name=self.inner))
        for other in self.packages:
            if self.random.random() < 0.6:
                package.requires.append(other.name)
                wanted = pick([other.name, *[f"{other.name}.{part}" for part in other.public]])
                sources[pick(modules)] += self.styled(f"import {wanted}")
        package.files |= {f"{name}/{module}.py": text for module, text in sources.items()}
        return package

    def install(self):
        lab, name = self.lab, self.file.split("/")[1]
        shutil.rmtree(lab / self.prefix, ignore_errors=True)
        lab.link(f"{self.prefix}/bin/python", sys._base_executable)
        home = sys._base_executable.rpartition("/")[0]
        lab.write(f"{self.prefix}/pyvenv.cfg", f"home = {home}\ninclude-system-site-packages = false\n")
        if self.kind == "lacks library":
            self.broken.files[self.file] = self.binaries.built[name, True]
        elif self.kind == "other Python":
            self.broken.files[self.file.replace(SUFFIX, ".cpython-37m-x86_64-linux-gnu.so")] = (
                self.broken.files.pop(self.file)
            )
        for package in self.packages:
            site = lab.install(
                package.name, "1", package.files, requires=package.requires, prefix=self.prefix, python=PYTHON
            )
            if package.is_requested:
                lab.write(site / f"{package.name}-1.dist-info/REQUESTED", "")
        if self.kind == "gone":
            (site / self.file).unlink()
        elif self.kind == "cut":
            lab.write(site / self.file, self.broken.files[self.file][:3000])

    @property
    def roots(self):
        required = {name for package in self.packages for name in package.requires}
        return [package for package in self.packages if package.is_requested or package.name not in required]

    def import_everything(self):
        names = [
            name
            for each in self.packages
            for name in [each.name, *(f"{each.name}.{part}" for part in each.public)]
        ]
        return json.loads(
            self.lab.tool(
                self.lab / self.prefix / "bin/python",
                "-BS",
                "-c",
                IMPORTER,
                *names,
                PYTHONPATH=self.lab / self.prefix / f"lib/{PYTHON}/site-packages",
            )
        )

    def allowed_severities(self):
        """By docs/verdicts.md, from the real imports."""
        works = self.import_everything()

        def fails(package):
            failing = sum(not works[f"{package.name}.{part}"] for part in package.public)
            return not works[package.name] or 2 * failing > len(package.public)

        if self.kind == "cut" or any(map(fails, self.roots)):
            return {"error"}
        if fails(self.broken):
            return {"warning" if self.kind == "lacks library" else "error"}
        affected = [self.broken, *self.roots]
        if any(not works[f"{each.name}.{part}"] for each in affected for part in each.public):
            return {"warning"} if self.kind == "lacks library" else {"warning", "error"}
        # Nothing that is imported fails. A file that is lost may still be an error.
        return {"note", "warning"} if self.kind == "lacks library" else {"note", "warning", "error"}
