"""An "ok" names what it rests on, and rests on nothing that only this machine has."""

import sysconfig

import pytest
from lab import ROOT

ON_T4 = ("--arch", "T4", "--driver", "535")
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
BLAS = "libcublas.so.7"


def told(answer):
    return [(each["severity"], each["cause_id"]) for each in answer.findings if each["severity"] != "note"]


def install_blas(lab, **options):
    """Installs a vendor's wheel, and returns a copy of its library to link with."""
    library = lab.defining(f"built/{BLAS}", "gemm")
    lab.install("nvidia-cublas-cu12", "12.4", {f"nvidia/cublas/lib/{BLAS}": library.read_bytes()}, **options)
    return library


def test_a_preload_that_only_the_job_can_ask_for_is_a_warning(lab):
    provider = lab.needing("built/libprovider.so", "gemm", flags=[install_blas(lab)]).read_bytes()
    files = {"ort/libprovider.so": provider, "ort/__init__.py": "def preload_dlls(): ctypes.CDLL(path)"}
    site = lab.install("onnxruntime-gpu", "1.26.0", files)
    answer = lab.ask("scan", "venv", *ON_T4)
    assert told(answer) == [("warning", "dll-needs-preload")] and BLAS in lab.loader_error(
        site / "ort/libprovider.so"
    )
    path = ":".join(answer.cause("dll-needs-preload")["fix_paths"])
    assert not lab.loader_error(site / "ort/libprovider.so", LD_LIBRARY_PATH=path)
    assert told(lab.ask("scan", "venv", *ON_T4, LD_LIBRARY_PATH=path)) == []
    for source, count in {"import ort": 1, "import ort; ort.preload_dlls()": 0}.items():
        lab.install("app", "1", {"app.py": source}, requires=["onnxruntime-gpu"])
        assert len(told(lab.ask("scan", "venv", *ON_T4))) == count


def test_nothing_is_assumed_for_a_root_that_loads_nothing_first(venv):
    python = venv.site.parent.name
    core = venv.extension("_core", "gemm", libraries=[install_blas(venv.lab, python=python)])
    runpath = "$ORIGIN/../nvidia/cublas/lib"
    sibling = venv.extension("_first", "gemm", libraries=[venv.lab / f"built/{BLAS}"], runpath=runpath)
    for start, more in {
        "": {},
        f"import ctypes; ctypes.CDLL(__path__[0] + '/../nvidia/cublas/lib/{BLAS}')\n": {},
        "from . import _first\n": {f"pk/_first{SUFFIX}": sibling},
    }.items():
        files = {"pk/__init__.py": start + "from . import _core", f"pk/_core{SUFFIX}": core} | more
        venv.lab.install("pk", "1", files, python=python, requires=["nvidia-cublas-cu12"])
        assert venv.scan().status == bool(venv.import_error("pk")) == (not start)


def test_the_fix_for_a_library_that_is_opened_by_name_gives_its_wheel(lab):
    lab.install("ctranslate2", "4.9.5", {"ctranslate2/libct2.so": lab.defining("ct2.so", "f").read_bytes()})
    lab.write("nodes.csv", "name,driver_version\nTesla T4,535.230.02\n")
    fix = lab.ask("scan", "venv", "--target", "nodes.csv").cause("gpu-libraries-not-found")["fix"]
    assert " nvidia-cublas-cu12 " in fix and "LD_LIBRARY_PATH" in fix


def test_the_toolkit_of_this_machine_is_not_that_of_the_nodes(lab):
    blas = lab.defining(f"toolkit/lib64/{BLAS}", "gemm")
    lab.needing("app/libapp.so", "gemm", flags=[blas])
    lab.write("nodes.csv", "host,name,driver_version\nh100,NVIDIA H100 80GB HBM3,580.95.05\n")
    gate, runner = ("scan", "app", "--target", "nodes.csv"), {"LD_LIBRARY_PATH": blas.parent}
    assert lab.ask("scan", "app", *ON_T4, **runner).status == 0
    for variables in ({}, runner):
        answer = lab.ask(*gate, **variables)
        assert told(answer) == [("error", "library-absent")]
        assert "SYMCHECK_NODE_TOOLKIT" in answer.said("dependency-not-found")
    assert told(lab.ask(*gate, SYMCHECK_NODE_TOOLKIT="toolkit")) == []
    # A copy that the application brings goes to the nodes with it.
    lab.copy(blas, f"app/{BLAS}")
    lab.needing("app/libapp.so", "gemm", flags=[blas, "-Wl,-rpath,$ORIGIN"])
    assert told(lab.ask(*gate)) == []


def test_the_compiler_of_this_machine_is_not_that_of_the_nodes(lab):
    lab.install("torch", "2.10.0", {"torch/version.py": "cuda = '12.8'\n"})
    lab.write("toolkit/bin/nvcc", "Cuda compilation tools, release 13.0, V13.0.88").chmod(0o755)
    lab.write("nodes.csv", "name,driver_version\nTesla T4,535.230.02\n")
    runner = {"CUDA_HOME": lab / "toolkit", "PATH": f"{lab / 'toolkit/bin'}:/usr/bin:/bin"}
    gate = ("scan", "venv", "--target", "nodes.csv")
    assert told(lab.ask(*gate, **runner)) == told(lab.ask(*gate, PATH="/usr/bin:/bin"))
    differs = ("warning", "toolchain-releases-differ")
    assert differs not in told(lab.ask(*gate, **runner))
    assert differs in told(lab.ask(*gate, SYMCHECK_NODE_TOOLKIT=lab / "toolkit"))


@pytest.mark.parametrize(
    ("isa", "driver", "expected"),
    [
        ("9.4", "615.71.09", []),
        ("9.5", "615.71.09", [("error", "ptx-isa-too-new")]),
        ("9.5", "CUDA UMD Version: 13.4", [("error", "ptx-isa-too-new")]),
        ("9.4", "900.1", []),
        ("9.9", "900.1", [("warning", "driver-past-table")]),
    ],
)
def test_a_driver_at_the_end_of_the_table_and_past_it(lab, isa, driver, expected):
    lab.write("k.ptx", f".version {isa}\n.target sm_90\n.address_size 64\n.visible .entry k() {{ ret; }}\n")
    for command in ("check", "scan"):
        assert told(lab.ask(command, "k.ptx", "--arch", "H100", "--driver", driver)) == expected


@pytest.mark.parametrize(
    ("name", "capability", "status"),
    [
        ("NVIDIA GeForce RTX 3050 Laptop GPU", "8.9", 0),
        ("NVIDIA L4", "8.6", 1),
        ("NVIDIA L4", "[N/A]", 0),
        ("NVIDIA GeForce RTX 3050 A Laptop GPU", "", 0),
        ("NVIDIA RTX 2000E Ada Generation", "", 0),
        ("NVIDIA H20 NVL16", "", 0),
        ("NVIDIA A100-PG509-200", "", 1),
        ("NVIDIA PG506-232", "", 1),
    ],
)
def test_compute_cap_comes_before_a_name(lab, name, capability, status):
    lab.write("k.ptx", ".version 8.0\n.target sm_89\n.address_size 64\n.visible .entry k() { ret; }\n")
    lab.write("nodes.csv", f"name, compute_cap, driver_version\n{name}, {capability}, 580.95.05\n")
    assert lab.ask("k.ptx", "--target", "nodes.csv").status == status


@pytest.mark.parametrize("suffix", [".abi3t.so", ".abi3-x86_64-linux-gnu.so", ".abi3t-x86_64-linux-gnu.so"])
@pytest.mark.parametrize("entry", ["PyInit__C", "PyModExport__C"])
def test_the_extensions_of_python_3_15(lab, suffix, entry):
    """The names are those of EXTENSION_SUFFIXES and exports.h in CPython 3.15.1."""
    core = lab.needing("c.so", "gone", entry=entry, flags=[lab.defining("outside/libgone.so.1", "gone")])
    files = {"kern/__init__.py": "from . import _C", f"kern/_C{suffix}": core.read_bytes()}
    lab.install("kern", "1", files, python="python3.15")
    assert told(lab.ask("scan", "venv")) == [("error", "library-absent")]


def test_a_stripped_extension_that_starts_through_pymodexport(lab):
    name = "kern/_C.cpython-315-x86_64-linux-gnu.so"
    core = lab.defining("c.so", "PyModExport__C", flags=["-g"]).read_bytes()
    lab.tool("strip", lab.install("kern", "1", {name: core}, python="python3.15") / name)
    assert told(lab.ask("scan", "venv")) == [("warning", "file-size-differs")]


def test_the_directory_of_a_library_does_not_change_its_verdict(lab, tool):
    lab.tool(tool("nvcc"), "-cubin", "-arch=sm_100", ROOT / "fixtures/device/kernel.cu", "-o", "k.cubin")
    data = ",".join(map(str, (lab / "k.cubin").read_bytes()))
    library = lab.compile("libk.so", f"const unsigned char image[] = {{{data}}};", "-nostdlib")
    for directory in ("/app", "/usr/src/app", "/library"):
        lab.copy(library, f"root{directory}/libk.so")
        for command in (("check", f"{directory}/libk.so"), ("scan", directory)):
            assert lab.ask(*command, "--sysroot", "root", "--arch", "sm_80").codes() == {"no-kernel-image"}
