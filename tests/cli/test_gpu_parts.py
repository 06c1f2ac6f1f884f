"""Packages that import, and then cannot use the GPU.

tests/gpu/breaks.py and tests/survey/reports.py hold these rules against real packages.
"""

import re
import tarfile
from pathlib import Path

import pytest
from archives import docker_archive, tar_of
from lab import ROOT

ON_H100 = ("--arch", "H100", "--driver", "580.95.05")


def told(answer):
    return [(each["severity"], each["cause_id"]) for each in answer.findings if each["severity"] != "note"]


def install_torch(lab, cuda="13.0", version="2.11.0", files=(), requires=()):
    own = {"torch/version.py": f"cuda: Optional[str] = {cuda!r}\n".replace("cuda:", "debug = False\ncuda:")}
    lab.install("torch", version, own | dict(files), requires=requires)


def needing_cublas(lab, *more):
    libraries = [lab.defining(f"outside/{name}", "call") for name in ("libcublas.so.7", *more)]
    return lab.needing("built/libprovider.so", "call", flags=libraries).read_bytes()


def of_package(answer, name):
    return [each for each in answer.findings if each.get("package") == name and each["severity"] != "note"]


def test_all_that_a_provider_lacks_is_one_error_once_a_gpu_is_named(lab):
    files = {"rt/libcore.so": lab.defining("core.so", "f").read_bytes(), "rt/__init__.py": "import os"}
    lab.install("rt-gpu", "1", files | {"rt/libprovider.so": needing_cublas(lab, "libcudnn.so.6")})
    assert lab.ask("scan", "venv", "--strict").status == 0
    [error] = lab.ask("scan", "venv", *ON_H100).errors
    assert "cannot use the GPU" in error["message"] and len(error["missing_libraries"]) == 2
    lab.install("app", "1", {"app.py": "import rt"}, requires=["rt-gpu"])
    assert lab.ask("doctor", "venv", *ON_H100).status == 1


def test_libraries_that_a_package_opens_by_name(lab):
    lab.install("ctranslate2", "4.7.1", {"ctranslate2/libct2.so": lab.defining("ct2.so", "f").read_bytes()})
    cublas = lab.defining("built/libcublas.so.12", "f").read_bytes()
    lab.install("nvidia-cublas-cu12", "12.4", {"nvidia/cublas/lib/libcublas.so.12": cublas})
    error = lab.ask("doctor", "venv", *ON_H100).cause("gpu-libraries-not-found")
    assert lab.ask("doctor", "venv", *ON_H100, LD_LIBRARY_PATH=error["fix_paths"][0]).status == 0
    assert lab.ask("scan", "venv", "--strict").status == 0


def test_a_build_for_the_cpu_and_a_package_without_its_half(lab):
    install_torch(lab, None, files={"torch/lib/libtorch_cpu.so": lab.defining("cpu.so", "f").read_bytes()})
    lab.install("engine", "2", {"engine.py": ""}, requires=['engine-cu12==2; extra == "core"'])
    assert told(lab.ask("doctor", "venv", *ON_H100)) == [
        ("warning", "build-for-cpu"),
        ("warning", "gpu-half-not-installed"),
    ]
    assert told(lab.ask("scan", "venv")) == []


@pytest.mark.parametrize(
    ("name", "version", "cuda", "variables", "cause"),
    [
        ("quant", "1", "12.8", {}, None),
        ("quant", "1", "13.0", {}, "no-image-for-gpu"),
        ("quant", "1", "12.4", {}, "library-absent"),
        ("quant", "1", "12.9", {}, "no-build-for-installed"),
        ("bitsandbytes", "0.49.2", "12.9", {"BNB_CUDA_VERSION": 128}, None),
        ("bitsandbytes", "0.50.0", "12.9", {}, None),
        ("bitsandbytes", "0.50.0", "11.8", {}, "no-build-for-installed"),
    ],
)
def test_the_build_that_is_picked_is_judged(lab, gpu_library, name, version, cuda, variables, cause):
    install_torch(lab, cuda, files={"torch/lib/libtorch_cuda.so": gpu_library("sm_90")})
    builds = {"124": needing_cublas(lab), "128": gpu_library("sm_90"), "130": gpu_library("sm_80")}
    lab.install(
        name, version, {f"q/libq_cuda{key}.so": data for key, data in builds.items()}, requires=["torch"]
    )
    found = of_package(lab.ask("scan", "venv", *ON_H100, **variables), name)
    assert [(each["severity"], each["cause_id"]) for each in found] == [("error", cause)] * bool(cause)
    assert cause != "no-build-for-installed" or found[0]["builds"] == ["CUDA 12.4", "CUDA 12.8", "CUDA 13.0"]


def test_a_build_for_each_version_of_torch(lab):
    install_torch(lab, version="2.10.0")
    sound, broken = lab.defining("a.so", "f").read_bytes(), lab.needing("b.so", "absent").read_bytes()
    for own, other, severities in ((sound, broken, []), (broken, sound, ["warning"])):
        lab.install("addon", "1", {"addon/libaddon_torch210.so": own, "addon/libaddon_torch29.so": other})
        assert [each["severity"] for each in of_package(lab.ask("scan", "venv"), "addon")] == severities


@pytest.mark.parametrize(
    ("pin", "status"),
    [("triton==3.5.0", 1), ("kern-cu12==2", 1), ("other==2", 1), ("nvidia-nccl-cu12==1", 0), ("plain==2", 0)],
)
def test_a_pin_between_gpu_packages(lab, gpu_library, pin, status):
    name = pin.partition("==")[0]
    library = lab.defining("plain.so", "f").read_bytes() if name == "plain" else gpu_library("sm_90")
    lab.install(name, "3.6.0", {"part/libpart.so": library})
    lab.install("kern", "1", {"kern/libkern.so": gpu_library("sm_90")}, requires=[pin])
    assert [error["cause_id"] for error in lab.ask("scan", "venv").errors] == ["pinned-part-differs"] * status


def test_a_plugin_of_another_release_than_jaxlib(lab):
    lab.install("jaxlib", "0.10.2")
    lab.install("jax-cuda13-plugin", "0.9.0")
    lab.install("flax", "1", requires=["jaxlib", "jax-cuda13-plugin"])
    assert lab.ask("doctor", "venv", *ON_H100).cause("jit-packages-differ")["severity"] == "error"


def test_what_lacks_a_gpu_or_a_driver_is_told_of_the_outermost_package(lab, gpu_library):
    for name, requires in {"framework": ["blas", "cuda-bindings"], "blas": []}.items():
        lab.install(name, "1", {f"{name}/lib{name}.so": gpu_library("sm_90")}, requires=requires)
    lab.install("cuda-bindings", "13.0.3")
    for machine in (("--arch", "A100", "--driver", "580"), ("--arch", "H100", "--driver", "535")):
        [error] = lab.ask("scan", "venv", *machine).errors
        assert error["package"] == "framework" and "blas" in error["packages"]


def install_triton(lab, **releases):
    tools = {
        f"triton/backends/nvidia/bin/{name.replace('_', '-')}": release for name, release in releases.items()
    }
    site = lab.install(
        "triton",
        "3.9.0",
        {path: f"Cuda compilation tools, release {release}" for path, release in tools.items()},
    )
    for path in tools:
        (site / path).chmod(0o755)


def test_what_the_compiler_for_that_gpu_emits_must_load(lab):
    install_triton(lab, ptxas="12.9", ptxas_blackwell="13.4")
    causes = {
        (gpu, driver): {
            error["cause_id"]
            for error in lab.ask(
                "doctor", "venv", "--arch", gpu, "--driver", driver, HOME=lab.directory
            ).errors
        }
        for gpu in ("A100", "H100")
        for driver in ("470", "570", "580")
    }
    assert {pair for pair, ids in causes.items() if "compiler-newer-than-driver" in ids} == {
        ("A100", "470"),
        ("H100", "470"),
        ("H100", "570"),
    }


def test_a_library_that_hands_the_ptx_of_nvrtc_to_the_driver(lab):
    nvrtc = lab.defining("app/libnvrtc.so.12", "nvrtcGetPTX", "nvrtcGetCUBIN")
    lab.defining("app/libnvrtc-builtins.so.12.6", "f")
    flags = [nvrtc, lab.defining("outside/libcuda.so.1", "cuModuleLoadDataEx"), "-Wl,-rpath,$ORIGIN"]
    for taken, codes in {"nvrtcGetPTX": {"ptx-too-new"}, "nvrtcGetCUBIN": set()}.items():
        library = lab.needing("app/libjit.so", taken, "cuModuleLoadDataEx", flags=flags)
        assert (
            lab.ask(library, "--driver", "550").codes() == codes
            and lab.ask(library, "--driver", "560").status == 0
        )


@pytest.fixture
def toolkit(lab, tool):
    """Where nvcc itself says that it lies. The one on PATH may be a script."""
    said = lab.run(tool("nvcc"), "--dryrun", "-c", ROOT / "fixtures/device/kernel.cu").stderr
    return Path(re.search(r"_HERE_=(.*)", said)[1]).parent


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("8.0", "variable-chooses-other-gpu"),
        ("8.0;9.0a", None),
        ("8.0+PTX", None),
        ("7.0 9.0", "variable-names-unknown-gpu"),
        ("Hopper", None),
    ],
)
def test_a_variable_that_chooses_the_architecture(lab, toolkit, value, cause):
    install_torch(lab)
    variables = {"CUDA_HOME": toolkit, "TORCH_CUDA_ARCH_LIST": value}
    findings = lab.ask("doctor", "venv", *ON_H100, **variables).findings
    assert [each["cause_id"] for each in findings if each["subject"] == "TORCH_CUDA_ARCH_LIST"] == [
        cause
    ] * bool(cause)


def test_an_nvcc_that_is_a_script_stands_for_the_one_that_it_starts(lab, toolkit):
    install_torch(lab)
    lab.write("local/bin/nvcc", f'#!/bin/sh\nexec {toolkit}/bin/nvcc "$@"\n').chmod(0o755)
    assert (
        "Unsupported gpu"
        in lab.run("local/bin/nvcc", "-arch=sm_70", "-c", ROOT / "fixtures/device/kernel.cu").stderr
    )
    answer = lab.ask("doctor", "venv", *ON_H100, CUDA_HOME=lab / "local", TORCH_CUDA_ARCH_LIST="7.0 9.0")
    subjects = {each["subject"] for each in answer.findings}
    assert "TORCH_CUDA_ARCH_LIST" in subjects and not subjects & {"nvcc's ptxas", "nvcc's cicc"}


def test_a_jit_that_refuses_the_gpu_and_a_driver_that_is_too_new(lab):
    lab.install_dsl("4.9.0")
    assert lab.ask("doctor", "venv", "--arch", "T4", "--driver", "580").cause("gpu-older-than-jit")
    lab.install("warp-lang", "1.7.1")
    for driver, codes in {"575.57.08": set(), "580": {"known-issue"}}.items():
        assert lab.ask("doctor", "venv", "--arch", "H100", "--driver", driver).codes("warning") == codes


def with_compat(lab, directory, version, branches=None):
    note = f""".section .note.cuda.fwd_compatibility,"a",@note
        .long 0, 2f-1f, 1
        1: .asciz "{{\\"driver\\": {branches}}}"
        2:"""
    flags = ["-nostdlib", "-Wl,-z,noexecstack", *[lab.write("note.s", note + "\n")] * bool(branches)]
    library = lab.defining("built/libcuda.so.1", "cuInit", flags=flags).read_bytes()
    return {
        f"{directory}/libcuda.so.{version}": library,
        f"{directory}/libcuda.so.1": (tarfile.SYMTYPE, f"libcuda.so.{version}"),
    }


def on_node(lab, files, variables, gpu, driver):
    lab.write("app.tar", docker_archive([tar_of(files)], variables))
    answer = lab.ask("scan", "app.tar", "--arch", gpu, "--driver", driver)
    return [(each["severity"], each["cause_id"]) for each in answer.findings]


def test_compat_by_each_route_of_an_image(lab):
    compat = "usr/local/cuda/compat"
    older = with_compat(lab, compat, "575.57.08")
    for name, severity in {"00-compat.conf": "error", "cuda-compat.conf": "warning"}.items():
        files = older | {f"etc/ld.so.conf.d/{name}": f"/{compat}\n".encode()}
        assert on_node(lab, files, [], "H100", "580.95.05") == [(severity, "compat-library-older")]
    files, tried = with_compat(lab, f"{compat}/lib.real", "580.95.05"), [f"_CUDA_COMPAT_PATH=/{compat}"]
    assert on_node(lab, files, tried, "H100", "570.86.15") == [("note", "compat-library-used")]
    assert on_node(lab, files, tried, "RTX 4090", "570.86.15") == []
    files = with_compat(lab, compat, "580.126.20", [570, 580])
    assert on_node(lab, files, [], "RTX 4090", "580.95.05") == [("warning", "compat-library-unsupported")]
    assert on_node(lab, files, [], "RTX 4090", "570.86.15") == [("error", "compat-library-unsupported")]


def test_compat_in_an_environment(lab, gpu_library):
    lab.install("kern", "1", {"kern/libkern.so": gpu_library("sm_90")})
    machine = ("--arch", "H100", "--driver", "570.86.15")
    assert lab.ask("scan", "venv", *machine).status == 1
    compat = lab.driver("cuda-compat")
    assert lab.ask("scan", "venv", *machine, LD_LIBRARY_PATH=compat).cause("compat-library-used")
    assert lab.ask("scan", "venv", *machine, LD_LIBRARY_PATH=compat).status == 0
    assert lab.ask("scan", "venv", "--arch", "H100", "--driver", "590", LD_LIBRARY_PATH=compat).status == 1


def test_a_video_library_needs_its_capability(lab):
    driver = lab.defining("outside/libnvcuvid.so.1", "decode", flags=["-nostdlib"])
    files = {"app/libdecode.so": lab.needing("d.so", "decode", flags=["-nostdlib", driver]).read_bytes()}
    for capabilities, is_warned in {"compute,utility": True, "compute,video": False, "all": False}.items():
        found = on_node(lab, files, [f"NVIDIA_DRIVER_CAPABILITIES={capabilities}"], "H100", "580")
        assert (("warning", "image-without-capability") in found) == is_warned


def test_compiler_packages_that_do_not_pin_each_other(lab):
    lab.install("nvidia-cuda-nvcc", "13.0.88")
    lab.install("nvidia-nvvm", "13.4.59")
    assert ("warning", "jit-packages-differ") in told(lab.ask("doctor", "venv", *ON_H100))


def test_a_flavour_that_its_base_has_overwritten(lab):
    for part in ("cu13", "base"):
        lab.install(
            f"nvidia-cutlass-dsl-libs-{part}",
            "4.5.2",
            {"dsl/libir.so": lab.defining("ir.so", part).read_bytes()},
        )
    assert told(lab.ask("scan", "venv")) == [("warning", "flavour-overwritten")]


def test_a_provider_whose_symbol_a_sibling_opens_globally(lab, gpu_library):
    core = lab.needing("core.so", "dlopen").read_bytes()
    files = {
        "rt/libshared_part.so": lab.defining("shared.so", "get_host").read_bytes(),
        "rt/libprovider.so": lab.needing(
            "provider.so", "get_host", flags=[lab.defining("cuda/libcublas.so.7", "f")]
        ).read_bytes(),
    }
    for constants, status in ((b"", 1), (b"shared_part\0", 0)):
        lab.install("rt-gpu", "1", files | {"rt/libcore.so": core + constants})
        assert lab.ask("scan", "venv", *ON_H100, LD_LIBRARY_PATH=lab.directory / "cuda").status == status


def test_optional_builds_that_are_opened_like_the_core(lab):
    source = """import ctypes
def load(name):
    ctypes.CDLL(folder / name)
def later():
    load(f"libcodec{version}.so")
if available:
    load("libcore.so")
"""
    codecs = {f"audio/libcodec{number}.so": needing_cublas(lab) for number in (4, 5)}
    lab.install(
        "audio",
        "1",
        {"audio/__init__.py": source, "audio/libcore.so": lab.defining("core.so", "f").read_bytes()} | codecs,
    )
    assert lab.ask("scan", "venv").status == 0


def test_a_part_for_cuda_without_the_part_that_it_pins(lab):
    lab.install("engine-cuda13-plugin", "2", {"plugin.py": ""}, requires=["engine-cuda13-pjrt==2"])
    assert told(lab.ask("scan", "venv", *ON_H100)) == [("error", "gpu-part-not-installed")]
    assert lab.ask("scan", "venv").status == 0
