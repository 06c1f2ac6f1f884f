"""Wine, as the judge of Windows's loader, and a Python for Windows to run under it."""

import os
import re
import shutil
import subprocess

from lab import CACHE, ROOT

HOME = CACHE / "windows"
EXE = ROOT / "build-windows/symcheck.exe"
SITE = "Lib/site-packages"
SYSTEM32 = HOME / "wine/drive_c/windows/system32"
NO_DIALOGS = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
# Wine's own copies of Microsoft's run-time libraries would hide a missing one.
NATIVE = "vcruntime140,vcruntime140_1,vcomp140,concrt140,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait"
VARIABLES = {
    "PATH": "/usr/bin:/bin",
    "HOME": str(HOME),
    "LC_ALL": "C.UTF-8",
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": f"{NO_DIALOGS};ucrtbase=n,b;{NATIVE}=n",
    # Intel's OpenMP would ask for NUMA masks, which Wine 8 lacks.
    "KMP_AFFINITY": "disabled",
}


def run(*command, cwd=None, timeout=300, **variables):
    return subprocess.run(
        ["wine", *map(str, command)],
        cwd=cwd,
        env=VARIABLES | variables,
        input="",
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )


def set_up():
    """Makes the prefix and the Python once, and keeps Wine's server and services up for a while."""
    is_new = not (HOME / "complete").exists()
    (HOME / "wine").mkdir(parents=True, exist_ok=True)
    # What these start would hold a pipe open.
    apart = {"env": VARIABLES | {"WINEDLLOVERRIDES": NO_DIALOGS}, "stdin": subprocess.DEVNULL}
    apart |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "-p60"], **apart)
    subprocess.run(
        ["wine", "reg", "add", r"HKCU\Software\Wine", "/v", "Version", "/d", "win10", "/f"],
        check=True,
        **apart,
    )
    if not is_new:
        return
    python = HOME / "python"
    shutil.rmtree(python, ignore_errors=True)
    create = ["micromamba", "create", "-q", "-y", "-p", python, "--platform", "win-64", "-c", "conda-forge"]
    subprocess.run([*create, "python=3.12"], check=True, stdout=subprocess.DEVNULL)
    # Laid out as python.org's is. _wmi calls a function that Wine 8 lacks, and micromamba damages _tkinter.
    for name in ("lib", "bin", "conda-meta"):
        shutil.rmtree(python / name, ignore_errors=True)
    for name in ("_wmi.pyd", "_tkinter.pyd"):
        (python / "DLLs" / name).unlink()
    for path in [*python.glob("msvcp140*.dll"), python / "vcomp140.dll", python / "concrt140.dll"]:
        (SYSTEM32 / path.name).unlink(missing_ok=True)
        shutil.move(path, SYSTEM32)
        (python / "Library/bin" / path.name).unlink(missing_ok=True)
    (HOME / "complete").touch()


def link_tree(source, target):
    def link(old, new):
        if os.path.lexists(new):
            os.unlink(new)
        try:
            os.link(old, new)
        except OSError:
            shutil.copy2(old, new)

    shutil.copytree(source, target, copy_function=link, dirs_exist_ok=True)


def environment(directory, *requirements):
    """A Python with those wheels. Its files are shared, so replace one and never write into it."""
    link_tree(HOME / "python", directory)
    for requirement in requirements:
        packages = HOME / "packages" / re.sub(r"\W+", "-", requirement)
        if not packages.exists():
            platform = ["--python-platform=windows", "--python-version=3.12", "--only-binary=:all:"]
            subprocess.run(
                ["uv", "pip", "install", "-q", *platform, f"--target={packages}.part", *requirement.split()],
                check=True,
            )
            os.rename(f"{packages}.part", packages)
        link_tree(packages, directory / SITE)
    return directory


def loads(*command, **options):
    """The process, and whether it would work on Windows, which refuses a DLL whose import is not exported.

    Wine loads that DLL, and only says so in its trace. Its own system DLLs lack functions that Windows has.
    """
    process = run(*command, WINEDEBUG="-all,warn+module", **options)
    lacking = re.findall(r"No implementation for (\S+?\.(?:dll|pyd))\.", process.stderr, re.I)
    of_system = [name for name in lacking if name.startswith("api-ms-") or (SYSTEM32 / name.lower()).exists()]
    return process, process.returncode == 0 and len(of_system) == len(lacking)
