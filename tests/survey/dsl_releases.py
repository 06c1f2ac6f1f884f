"""Finds which releases of CuTe DSL run each other's exports, and writes tables/dsl_releases.json.

    dsl_releases.py prepare DIR   installs each release, exports with it, and loads each export in each
    dsl_releases.py launch DIR    on a GPU of sm_90: links each export with each runtime, and launches it
    dsl_releases.py table DIR     writes the table
    dsl_releases.py compare DIR   holds symcheck's verdict on each pair against those outcomes

`launch` needs only DIR/launch and Python, so it can run on another machine.
"""

import ctypes
import fnmatch
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from lab import CACHE, ROOT, SYMCHECK, Lab, site_of

KINDS = ("plain", "ffi")
# What every export of a kind has in some releases, whatever its kernels are. See target/dsl_releases.h.
MODULE_MARKS = [
    "defines cuda_init",
    "defines *cuda_num_binaries",
    "defines *_QueryFunctionInstances",
    "needs _cuKernelGetAttribute",
    "needs cuda_dialect_get_error_name",
    "needs CuteDSLRT_TVMFFISetRaisedCudaError",
    # A pickled inspect.FullArgSpec, in Base64.
    "holds jAtGdWxsQXJnU3BlY",
    "writable .text",
]
RUNTIME_SYMBOLS = re.compile(r"_cu|cuda_dialect_|CuteDSLRT_")
LOADER = """
import os, sys
from cutlass import cute
for path in sys.argv[1:]:
    if not os.fork():
        ffi = "ffi" in os.path.basename(path)
        cute.runtime.load_module(path, enable_tvm_ffi=ffi).fill
        os._exit(0)
    print("outcome", os.wait()[1] == 0, flush=True)
"""
DRIVER = """#include <string.h>
int cuInit(unsigned flags) { return 0; }
int cuGetProcAddress_v2(const char *name, void **out)
{ *out = strcmp(name, "cuInit") ? 0 : cuInit; return 0; }"""


def as_numbers(release):
    return [int(part) for part in release.split(".")]


def releases_on_pypi():
    listing = subprocess.check_output(
        [sys.executable, "-m", "pip", "index", "versions", "nvidia-cutlass-dsl"]
    )
    releases = re.search(r"Available versions: (.*)", listing.decode())[1].split(", ")
    # Before 4.3 there are no exports, and no runtime for them.
    return sorted((each for each in releases if as_numbers(each) >= [4, 3]), key=as_numbers)


def environment_of(release):
    directory = CACHE / "dsl-releases" / release
    if not directory.exists():
        subprocess.run(["uv", "venv", "-q", "-p", sys.executable, directory], check=True)
        packages = [f"nvidia-cutlass-dsl=={release}", "apache-tvm-ffi"]
        subprocess.run(["uv", "pip", "install", "-q", "-p", directory, *packages], check=True)
    return directory


def runtime_of(release, name="libcu*_runtime.so"):
    top = site_of(environment_of(release)) / "nvidia_cutlass_dsl"
    return next(path for place in ("lib", "cu12/lib") for path in (top / place).glob(name))


def mock_driver(lab):
    """Releases before 4.5 call cuInit when they compile."""
    stub = lab.copy("/usr/local/cuda/lib64/stubs/libcuda.so", "driver/libstub.so")
    lab.tool(shutil.which("patchelf"), "--set-soname", stub.name, stub)
    lab.compile("driver/libcuda.so.1", DRIVER, stub, "-Wl,-rpath,$ORIGIN")
    return {"LD_LIBRARY_PATH": lab / "driver", "CUTE_DSL_ARCH": "sm_90a", "CUTE_DSL_DISABLE_FILE_CACHING": 1}


def keep(lab, path):
    """Many releases have the very same file."""
    name = hashlib.sha256(path.read_bytes()).hexdigest()[:12]
    lab.copy(path, f"launch/{name}")
    return name


def prepare(lab):
    variables, releases = mock_driver(lab), releases_on_pypi()
    modules, files = {}, {}
    for release, kind in ((release, kind) for release in releases for kind in KINDS):
        made, python = lab / f"{release}/{kind}.o", environment_of(release) / "bin/python"
        made.parent.mkdir(exist_ok=True)
        if (
            made.exists()
            or not lab.run(python, ROOT / "fixtures/dsl/fill.py", made.parent, kind, **variables).returncode
        ):
            lab.tool("cc", "-shared", made, "-o", made.with_suffix(".so"))
            modules[f"{release}/{kind}"] = keep(lab, made.with_suffix(".so"))
            files |= {
                f"{release}/{kind}{suffix}": keep(lab, made.with_suffix(suffix)) for suffix in (".o", ".so")
            }
    distinct = {digest: name for name, digest in files.items()}
    loads = {}
    for release in releases:
        python = environment_of(release) / "bin/python"
        if list(site_of(environment_of(release)).glob("nvidia_cutlass_dsl/**/external_binary_module.py")):
            said = lab.tool(python, "-c", LOADER, *distinct.values(), **variables)
            loaded = dict(zip(distinct, re.findall(r"outcome (\w+)", said), strict=True))
            loads[release] = {name: loaded[digest] == "True" for name, digest in files.items()}
    lab.copy(site_of(environment_of(releases[-1])) / "tvm_ffi/lib/libtvm_ffi.so", "launch/libtvm_ffi.so")
    runtimes = {release: keep(lab, runtime_of(release)) for release in releases}
    lab.write("loads.json", json.dumps(loads))
    lab.write("launch/files.json", json.dumps({"modules": modules, "runtimes": runtimes}))


def launch_one(directory, module, runtime, kind):
    driver, address, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int64(), ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuMemAlloc_v2(ctypes.byref(address), 4)
    driver.cuMemsetD32_v2(address, 0, 1)
    for name in ("libtvm_ffi.so", runtime):
        ctypes.CDLL(f"{directory}/{name}", ctypes.RTLD_GLOBAL)
    library = ctypes.CDLL(f"{directory}/{module}")

    def call(name, *values):
        result = ctypes.c_int32()
        library[name]((ctypes.c_void_p * (len(values) + 1))(*map(ctypes.addressof, (*values, result))))

    if kind == "ffi":
        # A TVMFFIAny is a type, which is 1 for an integer, and a value.
        library["__tvm_ffi_fill"](None, (ctypes.c_int64 * 2)(1, address.value), 1, (ctypes.c_int64 * 2)())
    else:
        # As the header of the export does.
        handle = ctypes.pointer(ctypes.c_void_p())
        call("_mlir_fill_cuda_init", handle)
        call("_mlir_fill_cuda_load_to_device", handle, ctypes.c_int32(0))
        call("_mlir_fill__mlir_ciface_cutlass_fill_", address)
    value = ctypes.c_float()
    driver.cuMemcpyDtoH_v2(ctypes.byref(value), address, 4)
    sys.exit(value.value != 1.0)


def launch(lab):
    files = json.loads((lab / "launch/files.json").read_text())
    modules = {digest: name.partition("/")[2] for name, digest in files["modules"].items()}
    pairs = [(module, runtime) for module in modules for runtime in set(files["runtimes"].values())]

    def status_of(pair):
        command = [sys.executable, __file__, "launch-one", lab / "launch", *pair, modules[pair[0]]]
        return subprocess.run(command, capture_output=True, timeout=120).returncode

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        statuses = dict(zip(map(" ".join, pairs), pool.map(status_of, pairs), strict=True))
    assert 0 in statuses.values(), "nothing was launched: is there a GPU of sm_90?"
    lab.write("launch/statuses.json", json.dumps(statuses))


def outcomes(lab):
    """Where each export launches after a plain link, and where it loads."""
    files, statuses, loads = (
        json.loads((lab / name).read_text())
        for name in ("launch/files.json", "launch/statuses.json", "loads.json")
    )
    links = {
        name: [
            release for release, runtime in files["runtimes"].items() if statuses[f"{module} {runtime}"] == 0
        ]
        for name, module in files["modules"].items()
    }
    # Where a release's load_module does not take its own export of a kind, that kind is linked.
    for release, loaded in loads.items():
        lacking = [
            name.partition("/")[2] for name in loaded if name.startswith(f"{release}/") and not loaded[name]
        ]
        loaded |= {name: True for name in loaded if name.partition("/")[2] in lacking}
    return list(files["runtimes"]), links, loads


def symbols(lab, path, *flags):
    return [line.split()[0] for line in lab.tool("nm", "-gP", *flags, path).splitlines() if " " in line]


def has_mark(lab, path, mark):
    test, _, text = mark.partition(" ")
    if test == "holds":
        return text.encode() in path.read_bytes()
    if test == "writable":
        return bool(re.search(rf"\] {re.escape(text)} .* WA ", lab.tool("readelf", "-SW", path)))
    return bool(fnmatch.filter(symbols(lab, path, "-u" if test == "needs" else "--defined-only"), text))


def first_releases(lab, releases, name, *flags):
    first = {}
    for release in releases:
        defined = set(
            filter(RUNTIME_SYMBOLS.match, symbols(lab, runtime_of(release, name), "--defined-only", *flags))
        )
        assert defined >= first.keys(), f"{release} has dropped {first.keys() - defined}"
        first = dict.fromkeys(defined, release) | first
    return first


def table(lab):
    releases, links, loads = outcomes(lab)
    rows = []
    for name, linked in links.items():
        release, _, kind = name.partition("/")
        row = {
            "kind": kind,
            "marks": [mark for mark in MODULE_MARKS if has_mark(lab, lab / f"{name}.o", mark)],
        }
        row["links"] = linked
        for member, suffix in (("object_loads", ".o"), ("library_loads", ".so")):
            row[member] = [loader for loader, loaded in loads.items() if loaded[name + suffix]]
        same = next((each for each in rows if each.items() >= row.items()), None)
        if not same:
            rows.append(same := {"is": "export", "releases": []} | row)
        same["releases"].append(release)
    shared, static = (
        first_releases(lab, releases, "libcu*_runtime.so", "-D"),
        first_releases(lab, releases, "*_static.a"),
    )
    for release in releases:
        row = {"is": "release", "release": release, "has_loader": release in loads}
        for member, first in (("brings", shared), ("archive_brings", static)):
            row[member] = sorted(name for name, since in first.items() if since == release)
        rows.append(row)
    about = (
        "Which releases of CuTe DSL run each other's exports. tests/survey/dsl_releases.py writes this file."
    )
    sources = {
        "measured": "load_module of each release; each export, linked with each runtime, on an sm_90 GPU"
    }
    lines = ",\n".join("    " + json.dumps(row | {"source": "measured"}) for row in rows)
    head = f'  "about": {json.dumps(about)},\n  "sources": {json.dumps(sources)},'
    text = f'{{\n{head}\n  "rows": [\n{lines}\n  ]\n}}\n'
    (ROOT / "src/core/knowledge/tables/dsl_releases.json").write_text(text)


def compare(lab):
    releases, links, loads = outcomes(lab)
    cases = []
    for name, release, suffix in ((n, r, s) for n in links for r in releases for s in (".o", ".so")):
        launches, ffi = release in links[name], lab / "launch/libtvm_ffi.so"
        cases.append(((name + suffix, "-L", runtime_of(release), "-L", ffi), launches))
        if release in loads:
            cases.append(
                (
                    (name + suffix, "--prefix", environment_of(release)),
                    launches and loads[release][name + suffix],
                )
            )
    wrong = [
        case
        for case, works in cases
        if (lab.run(SYMCHECK, *case, "--arch", "sm_90", "--driver", "580.95.05").returncode == 0) != works
    ]
    print(
        *wrong,
        f"{len(cases) - len(wrong)} of {len(cases)} agree; {sum(not works for _, works in cases)} fail",
        sep="\n",
    )
    sys.exit(bool(wrong))


if __name__ == "__main__":
    if sys.argv[1] == "launch-one":
        launch_one(*sys.argv[2:])
    Path(sys.argv[2]).mkdir(exist_ok=True)
    {"prepare": prepare, "launch": launch, "table": table, "compare": compare}[sys.argv[1]](Lab(sys.argv[2]))
