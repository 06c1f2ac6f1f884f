"""Device images against a stated GPU and driver. A real driver gave each expected value."""

import re
from collections import Counter
from pathlib import Path

import pytest
from device_cases import (
    CODE_FOR_ERROR,
    IMAGES,
    KERNEL,
    NVCC,
    RELEASES,
    SPECIAL,
    bare_image,
    build_image,
    build_release,
    build_special,
    fatbin,
)

HOPPER = ("--arch", "sm_90", "--driver", "580.178.04")
PTX = ".version 8.7\n.target sm_80\n.address_size 64\n.visible .entry k() { ret; }\n"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("images") if NVCC else pytest.skip("nvcc is not installed")


@pytest.mark.parametrize("name", IMAGES)
def test_images_are_judged_as_the_driver_judges_them(lab, built, name):
    answer = lab.ask(build_image(built, name), *HOPPER)
    assert answer.codes() == CODE_FOR_ERROR[IMAGES[name]] and not answer.codes("warning")
    packing = name.rpartition("+")[2]
    assert packing not in ("lz4", "zstd") or answer.data["modules"][0]["images"][0]["compression"] == packing


@pytest.mark.parametrize("name", SPECIAL)
def test_links_and_variables_are_judged_as_the_driver_judges_them(lab, built, name):
    _, _, variable, _, code = SPECIAL[name]
    answer = lab.ask(build_special(built, name), *HOPPER, **{variable: 1} if variable else {})
    assert answer.codes() == {code} - {None}


@pytest.mark.parametrize(
    ("built_for", "gpu", "driver", "code"),
    [
        ("sm_120", "sm_120", "550.54.15", "driver-too-old"),
        ("sm_70", "sm_70", "590.48.01", "driver-mismatch"),
        ("sm_80", "H100", "r580", None),
        ("sm_80", "NVIDIA GeForce RTX 4090\nNVIDIA A100-SXM4-80GB", "580.95.05-1", None),
        ("sm_90", "NVIDIA A100 80GB PCIe", "CUDA 13.0", "no-kernel-image"),
        ("sm_80", "90-real", "12080", None),
    ],
)
def test_the_gpu_against_the_driver_however_they_are_spelt(lab, built_for, gpu, driver, code):
    image = lab.write("k.ptx", PTX.replace("sm_80", built_for).replace("8.7", "8.4"))
    assert lab.ask(image, "--arch", gpu, "--driver", driver).codes() == {code} - {None}


def test_cubins_do_not_carry_over_to_tegra(lab, built):
    assert lab.ask(bare_image(built, "sm_80"), "--arch", "87", "--driver", "13.0").codes() == {
        "no-kernel-image"
    }


def test_zstd_on_a_driver_before_it(lab, built):
    image = fatbin(lab / "k.fatbin", {"compute_80": lab.write("k.ptx", PTX.replace("8.7", "8.0"))}, "zstd")
    assert [lab.ask(image, "--arch", "80", "--driver", driver).codes() for driver in ("12.2", "12.4")] == [
        {"driver-too-old"},
        set(),
    ]


def test_ptx_as_people_save_it(lab):
    for text in (PTX.encode("utf-8-sig"), PTX.replace("\n", "\r\n").encode()):
        assert lab.ask(lab.write("k.ptx", text), *HOPPER, "--entry", "k").findings == []
    assert lab.ask("k.ptx", "--entry", "q").finding("entry-not-found")["entries"] == ["k"]


def test_damaged_device_code_does_not_pass(lab, built):
    cubin = bare_image(built, "sm_90").read_bytes()
    half = len(cubin) // 2
    assert lab.ask(lab.write("whole.cubin", cubin), "--entry", "add_one").status == 0
    for name, data in {"zeros.cubin": cubin[:half].ljust(len(cubin), b"\0"), "cut.ptx": PTX[:-4]}.items():
        assert lab.ask(lab.write(name, data), *HOPPER).status == 2


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
@pytest.mark.parametrize("name", RELEASES)
def test_a_call_after_the_release_of_registers(lab, built, name, kind):
    answer = lab.ask(build_release(built, name, kind), *HOPPER)
    assert answer.codes() == CODE_FOR_ERROR[RELEASES[name]] and not answer.codes("warning")
    assert not answer.status or "kernel release" in answer.findings[0]["message"]


@pytest.mark.parametrize("packing", [None, "lz4", "zstd"])
def test_that_call_is_an_error_only_on_a_driver_known_to_fail(lab, built, packing):
    image = fatbin(lab / "k.fatbin", {"sm_90a": build_release(built, "DIRECT-24", "cubin")}, packing)
    for driver, severity in (
        ("550.54", "error"),
        ("580.95.05", "error"),
        ("570.86", "warning"),
        ("590.48.01", "warning"),
    ):
        assert lab.ask(image, "--arch", "90", "--driver", driver).codes(severity) >= {
            "call-after-register-release"
        }


@pytest.mark.parametrize("name", ["DIRECT-24", "NOINLINE-24", "REJOINED-24", "OTHER_BRANCH-24", "RAISED-24"])
def test_blackwell_code_is_followed_too(lab, built, name):
    answer = lab.ask(build_release(built, name, "cubin", "sm_100a"), "--arch", "100")
    assert answer.codes("warning") == CODE_FOR_ERROR[RELEASES[name]]


def test_an_a_target_runs_on_one_architecture_and_an_f_target_on_its_family(lab, built):
    specific = build_image(built, "sm_80+sm_90a+sm_100a")
    assert "sm_103 or sm_100f" in lab.ask(specific, "--arch", "sm_103").finding("no-kernel-image")["fix"]
    assert lab.ask(specific, "--arch", "80,86,89,90,100").status == 0
    family = build_image(built, "sm_100f")
    assert [lab.ask(family, "--arch", arch).status for arch in ("100", "103", "120")] == [0, 0, 1]


def test_in_a_library_each_fatbin_is_judged_on_its_own(lab, built):
    lab.env["PATH"] += f":{Path(NVCC).parent}"
    for name, arch in (("first", "sm_90"), ("second", "sm_80")):
        lab.tool(
            NVCC,
            "-c",
            "-Xcompiler=-fPIC",
            f"-gencode=arch={arch.replace('sm', 'compute')},code={arch}",
            f"-Dadd_one={name}",
            KERNEL,
            "-o",
            f"{name}.o",
        )
    (lab / "lib").mkdir()
    lab.tool(NVCC, "-shared", "--no-device-link", "first.o", "second.o", "-o", "lib/libk.so")
    for command in (["lib/libk.so"], ["scan", "lib"]):
        finding = lab.ask(*command, *HOPPER).finding("no-kernel-image")
        assert finding["severity"] == "warning" and "1 of its 2 fatbins" in finding["message"]
        assert lab.ask(*command, "--arch", "120").codes() == {"no-kernel-image"}
    assert "no-kernel-image" in lab.ask("second.o", *HOPPER).codes()


@pytest.mark.parametrize("name", ["libcurand.so.10", "libcufft.so.12", "libcublas.so.13", "libnccl.so.2"])
def test_images_agree_with_cuobjdump(lab, tool, name):
    library = Path("/usr/local/cuda/lib64", name)
    if not library.exists():
        pytest.skip("the CUDA toolkit's libraries are not installed")
    listing = lab.tool(tool("cuobjdump"), "-lelf", "-lptx", library)
    expected = Counter(
        (kind, arch) for arch, kind in re.findall(r"\.(sm_\d+a?)f?\.(cubin|ptx)$", listing, re.M)
    )
    answer = lab.ask(library, *HOPPER)
    images = answer.data["modules"][0]["images"]
    assert (
        expected
        and Counter((each["kind"], each["arch"].rstrip("f")) for each in images if each["kind"] != "other")
        == expected
    )
    assert "call-after-register-release" not in {finding["code"] for finding in answer.findings}


@pytest.mark.parametrize(
    "arch",
    [
        "sm_90",
        "sm90",
        "SM_90",
        "90",
        "9.0",
        "9.0a",
        "sm_90a",
        "compute_90",
        "80,90",
        "8.0 9.0+PTX",
        "8.6;9.0",
    ],
)
def test_an_architecture_as_people_type_it(lab, arch):
    assert lab.ask(lab.write("k.ptx", PTX), "--arch", arch).findings == []
    assert "for sm_90" in repr(lab.ask(lab.write("k.ptx", PTX.replace("sm_80", "sm_100")), "--arch", arch))


def test_ptx_names_its_isa_and_the_driver_that_reads_it(lab):
    answer = lab.ask(lab.write("k.ptx", PTX), "--arch", "90", "--driver", "560.35.03")
    assert "ISA 8.7" in answer.said("ptx-too-new") and "driver 570" in answer.said("ptx-too-new")
    assert answer.data["modules"][0]["images"] == [
        {"kind": "ptx", "arch": "sm_80", "isa": "8.7", "fatbin": 0}
    ]


@pytest.mark.parametrize(
    ("jit", "codes"), [("580.95.05", set()), (None, {"driver-missing"}), ("575.57.08", {"driver-mismatch"})]
)
def test_ptx_needs_the_drivers_own_compiler(lab, jit, codes):
    assert (
        lab.ask(lab.write("k.ptx", PTX), "--probe", LD_LIBRARY_PATH=lab.driver(jit_version=jit)).codes()
        == codes
    )


def test_a_real_load_reports_the_drivers_own_answer(lab):
    lab.env["LD_LIBRARY_PATH"] = str(lab.driver(jit_version="580.95.05"))
    assert lab.ask(lab.write("k.ptx", PTX), "--load-images").findings == []
    assert "218" in lab.ask("k.ptx", "--load-images", FAKE_IMAGE=218).said("image-rejected")


def test_a_scan_loads_images_too(lab, built):
    lab.copy(bare_image(built, "sm_90"), "kernels/k.cubin")
    scan = ("scan", "kernels", "--load-images")
    assert lab.ask(*scan, LD_LIBRARY_PATH=lab.driver()).findings == []
    assert lab.ask(*scan, LD_LIBRARY_PATH=lab / "driver", FAKE_IMAGE=200).codes() == {"image-rejected"}


def test_a_damaged_image_is_not_ok(lab, built):
    for image in (build_image(built, "sm_80+compute_80"), bare_image(built, "sm_90")):
        assert lab.ask(lab.write("cut", image.read_bytes()[:-200]), *HOPPER).status != 0


def test_a_function_may_be_named_like_an_instruction(lab, tool):
    source = """extern "C" __device__ __noinline__ int call(int x) { return x; }
        __device__ int (*table[])(int) = {call};
        __global__ void kernel(int *p) { *p = table[*p](1); }"""
    lab.tool(tool("nvcc"), "-ptx", "-arch=sm_80", lab.write("k.cu", source), "-o", "k.ptx")
    assert lab.ask("k.ptx", "--arch", "sm_80").status == 0
