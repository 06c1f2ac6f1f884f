"""Builds files in a directory of its own, and asks symcheck and the real tools about them."""

import base64
import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SYMCHECK_BUILD", ROOT / "build")).resolve()
CACHE = Path(
    os.environ.get("SYMCHECK_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "symcheck"
)
SYMCHECK = BUILD / "symcheck"
# tests/run.sh --all takes more random cases.
IS_THOROUGH = "SYMCHECK_THOROUGH" in os.environ
MODULE = BUILD / "fixtures/add_one.o"
RUNTIME = BUILD / "fixtures/libcute_dsl_runtime.so"
OPENER = BUILD / "tests/opener"
LOAD_AND_CALL = BUILD / "tests/load-and-call"
PYTHON_PACKAGE = BUILD / "src/python"
SITE = "lib/python3.11/site-packages"
TWELVE = [
    "_cuKernelGetAttribute",
    "_cudaDeviceGetAttribute",
    "_cudaFuncSetAttribute",
    "_cudaGetDevice",
    "_cudaKernelSetAttributeForDevice",
    "_cudaLaunchKernelEx",
    "_cudaLibraryGetKernel",
    "_cudaLibraryLoadData",
    "_cudaSetDevice",
    "cuda_dialect_get_error_name",
    "cuda_dialect_init_library_once",
    "cuda_dialect_unload_library_once",
]
# Nothing of the machine's own Python or CUDA set-up reaches a test.
BARE_ENVIRONMENT = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LC_ALL": "C"}
# In a build with sanitizers, their findings must not pass for the status of a failed check.
BARE_ENVIRONMENT |= {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "halt_on_error=1:exitcode=99"}


def find_tool(*names):
    extra = os.pathsep.join(
        ["/sbin", "/usr/sbin", "/usr/local/cuda/bin", str(CACHE / "packages/cuobjdump/bin")]
    )
    return next(filter(None, (shutil.which(name) or shutil.which(name, path=extra) for name in names)), None)


def system_library(name):
    return os.path.normpath(subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip())


def site_of(environment):
    return next(Path(environment).glob("lib/python3*/site-packages"))


class Answer:
    """symcheck's JSON report, with its exit status."""

    def __init__(self, process):
        assert process.stdout, process.stderr
        self.status, self.stderr = process.returncode, process.stderr
        self.data = json.loads(process.stdout)
        self.findings = self.data["findings"]
        assert self.status in (0, 1, 2) and self.data["ok"] == (self.status == 0), process.stderr

    def __repr__(self):
        return json.dumps(self.findings, indent=1)

    def codes(self, severity="error"):
        return {finding["code"] for finding in self.findings if finding["severity"] == severity}

    def finding(self, code):
        found = [finding for finding in self.findings if finding["code"] == code]
        assert found, f"no {code} in {self!r}"
        return found[0]

    def cause(self, cause_id):
        found = [finding for finding in self.findings if finding["cause_id"] == cause_id]
        assert found, f"no {cause_id} in {self!r}"
        return found[0]

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]

    def said(self, code):
        """All the text of the first finding with that code."""
        return json.dumps(self.finding(code), ensure_ascii=False)

    @property
    def unresolved(self):
        return sorted(need["name"] for module in self.data["modules"] for need in module["unresolved"])

    @property
    def providers(self):
        return {
            need["name"]: need["provider"] for module in self.data["modules"] for need in module["resolved"]
        }


class Lab:
    def __init__(self, directory):
        self.directory = Path(directory).resolve()
        self.env = dict(BARE_ENVIRONMENT)

    def __truediv__(self, name):
        return self.directory / name

    def write(self, name, contents):
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def copy(self, source, name):
        return self.write(name, Path(source).read_bytes())

    def link(self, name, target):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).symlink_to(target)
        return self / name

    def run(self, *command, stdin=None, timeout=120, **variables):
        environment = self.env | {name: str(value) for name, value in variables.items()}
        return subprocess.run(
            [str(word) for word in command],
            cwd=self.directory,
            env=environment,
            input=stdin or "",
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=timeout,
        )

    def tool(self, *command, **options):
        process = self.run(*command, **options)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def compile(self, name, source, *flags, compiler="cc", language="c"):
        """By the name, an object, a shared library with that SONAME, or a program."""
        path = self / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if ".so" in path.name:
            kind = [
                "-shared",
                "-fPIC",
                f"-Wl,-soname,{path.name}",
                "-Wl,--no-as-needed,--allow-shlib-undefined",
            ]
        else:
            kind = ["-c", "-fPIC"] if path.suffix else ["-Wl,--no-as-needed,--allow-shlib-undefined"]
        # The tests' one-line sources declare nothing, which GCC 14 refuses.
        quiet = ["-w", "-Wno-implicit-function-declaration"]
        self.tool(
            compiler, *quiet, *kind, "-x", language, "-", "-x", "none", *flags, "-o", path, stdin=source
        )
        return path

    def cxx(self, name, source, *flags):
        return self.compile(name, source, *flags, compiler="c++", language="c++")

    def defining(self, name, *symbols, flags=(), **options):
        source = "".join(f"int {symbol}(void) {{ return 1; }}" for symbol in symbols)
        return self.compile(name, source, "-fno-builtin", *flags, **options)

    def needing(self, name, *symbols, flags=(), entry="entry", **options):
        declarations = "".join(f"int {symbol}(void);" for symbol in symbols)
        calls = "".join(f"{symbol}() + " for symbol in symbols)
        return self.compile(
            name,
            f"{declarations} int {entry}(void) {{ return {calls} 0; }}",
            "-fno-builtin",
            *flags,
            **options,
        )

    def versioned(self, name, **versions):
        """A library with the given symbols in each version."""
        script = self.write(
            "versions.map",
            "".join(
                f"{version.replace('_dot_', '.')} {{ {'; '.join(names)}; }};"
                for version, names in versions.items()
            ),
        )
        return self.defining(
            name,
            *[symbol for names in versions.values() for symbol in names],
            flags=[f"-Wl,--version-script={script}"],
        )

    def archive(self, name, *members, mode="rcs"):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        self.tool("ar", mode, name, *members)
        return self / name

    def install(self, package, version, files=(), prefix="venv", requires=(), python="python3.11"):
        """As pip would leave a wheel. `files` maps paths to contents."""
        rows, site = [], f"{prefix}/lib/{python}/site-packages"
        for name, contents in dict(files).items():
            data = self.write(f"{site}/{name}", contents).read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
            rows.append(f'"{name}",sha256={digest},{len(data)}\r\n')
        directory = f"{site}/{package.replace('-', '_')}-{version}.dist-info"
        self.write(f"{directory}/RECORD", "".join(rows))
        if requires:
            self.write(f"{directory}/METADATA", "".join(f"Requires-Dist: {each}\n" for each in requires))
        return self / site

    def install_dsl(self, version="4.5.2", directories=("lib",), prefix="venv"):
        """A DSL whose runtime is the fixture. Returns the first runtime's path."""
        files = {
            f"nvidia_cutlass_dsl/{directory}/{RUNTIME.name}": RUNTIME.read_bytes()
            for directory in directories
        }
        return self.install("nvidia-cutlass-dsl", version, files, prefix) / next(iter(files))

    def driver(self, directory="driver", version="580.95.05", jit_version=None):
        """fixtures/driver.c, laid out as a driver is."""
        real = self.compile(
            f"{directory}/libcuda.so.{version}",
            (ROOT / "fixtures/driver.c").read_text(),
            "-Wl,-soname,libcuda.so.1",
        )
        self.link(f"{directory}/libcuda.so.1", real.name)
        if jit_version:
            compiler = self.defining(f"{directory}/libnvidia-ptxjitcompiler.so.{jit_version}", "compile")
            self.link(f"{directory}/libnvidia-ptxjitcompiler.so.1", compiler.name)
        return self / directory

    def ask(self, *arguments, **options):
        return Answer(self.run(SYMCHECK, *arguments, "--format", "json", **options))

    def passes_after(self, fix, *arguments, **variables):
        """Pastes the fix into a shell, and runs symcheck there."""
        return (
            self.run("bash", "-c", f'{fix}\n"$@"', "bash", SYMCHECK, *arguments, **variables).returncode == 0
        )

    def loader_error(self, *libraries, **variables):
        """glibc's own answer: empty if the last library loads after the others."""
        process = self.run(OPENER, *libraries, **variables)
        return process.stdout + process.stderr if process.returncode else ""


def drop_section_headers(path):
    data = bytearray(Path(path).read_bytes())
    data[0x28:0x30] = bytes(8)
    data[0x3C:0x40] = bytes(4)
    Path(path).write_bytes(data)


def as_aarch64(data):
    """An ELF file that claims another machine."""
    return data[:18] + (183).to_bytes(2, "little") + data[20:]
