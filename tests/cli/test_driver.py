"""The probe, driver floors and Driver API entry points."""

from pathlib import Path

import pytest
from lab import MODULE, RUNTIME, TWELVE

CHECK = (MODULE, "-L", RUNTIME)


def test_the_probe_reports_the_library_its_version_and_the_gpus(lab):
    answer = lab.ask(*CHECK, "--probe", LD_LIBRARY_PATH=lab.driver(), FAKE_ARCH=103)
    assert answer.findings == []
    assert (
        answer.data["driver"].items()
        >= {
            "library": str(lab / "driver/libcuda.so.1"),
            "version": "580.95.05",
            "cuda": "13.0",
            "gpus": [{"name": "Fake GPU 0", "arch": "sm_103"}],
        }.items()
    )


@pytest.mark.parametrize(
    ("behaviour", "code", "words"),
    [
        ("exit", "driver-crashed", "exited with status 0 in cuInit"),
        ("crash", "driver-crashed", "SIGSEGV in cuInit"),
        ("hang", "driver-crashed", "no answer in 1 second"),
        (34, "driver-is-stub", "LD_LIBRARY_PATH"),
        (100, "no-device", "sees no GPU"),
        (803, "driver-mismatch", "803"),
        (804, "driver-mismatch", "forward-compatibility"),
        (999, "driver-mismatch", "does not know the cause"),
    ],
)
def test_a_driver_that_does_not_work_is_a_finding(lab, behaviour, code, words):
    driver = lab.driver()
    answer = lab.ask(
        *CHECK, "--probe", "--timeout", "1", LD_LIBRARY_PATH=driver, FAKE_INIT=behaviour, timeout=20
    )
    assert answer.codes() == {code} and words in answer.said(code)


def test_no_driver_and_no_visible_device(lab):
    if not lab.loader_error("libcuda.so.1"):
        pytest.skip("this machine has a driver")
    assert lab.ask(*CHECK, "--probe").codes() == {"driver-missing"}
    hidden = lab.ask(*CHECK, "--probe", LD_LIBRARY_PATH=lab.driver(), FAKE_INIT=100, CUDA_VISIBLE_DEVICES="")
    assert hidden.finding("no-device")["fix"] == "unset CUDA_VISIBLE_DEVICES"


def test_a_compat_library_before_a_newer_driver(lab):
    compat, host = lab.driver("compat", "575.57.08"), lab.driver("host", "590.48.01")
    finding = lab.ask(*CHECK, "--probe", LD_LIBRARY_PATH=f"{compat}:{host}", FAKE_INIT=803).finding(
        "driver-mismatch"
    )
    assert (
        "575.57.08" in finding["message"]
        and "590.48.01" in finding["message"]
        and "LD_LIBRARY_PATH" in finding["cause"]
    )
    assert finding["fix"] == f"export LD_LIBRARY_PATH={host}"


def test_the_toolkits_real_stub(lab):
    stub = Path("/usr/local/cuda/lib64/stubs/libcuda.so")
    if not stub.exists():
        pytest.skip("the CUDA toolkit is not installed")
    directory = lab.link("stubs/libcuda.so.1", stub).parent
    assert lab.ask(*CHECK, "--probe", LD_LIBRARY_PATH=directory).codes() == {"driver-is-stub"}
    assert lab.ask("doctor", "--no-probe", LD_LIBRARY_PATH=directory).codes() == {"driver-is-stub"}
    module = lab.needing("m.so", "cuInit", flags=[stub])
    assert lab.ask(module, LD_LIBRARY_PATH=directory).codes() == {"library-is-stub"}
    assert lab.ask(module, "--driver", "13.0", LD_LIBRARY_PATH=directory).status == 0


@pytest.mark.parametrize(
    ("name", "version", "cuda", "lacks"),
    [("compat-575", "575.57.08", "12.9", True), ("compat-590", "590.48.01", "13.1", False)],
)
def test_real_compat_libraries(lab, real, name, version, cuda, lacks):
    answer = lab.ask(
        lab.needing("m.o", "cuInit", "cuGreenCtxGetId"), "--probe", LD_LIBRARY_PATH=real(name) / "cuda-compat"
    )
    assert (answer.data["driver"]["version"], answer.data["driver"]["cuda"]) == (version, cuda)
    assert ("driver-too-old" in answer.codes()) == lacks
    assert ("driver-too-old" in lab.ask("m.o", "--driver", version).codes()) == lacks


@pytest.mark.parametrize("name", ["m.o", "m.so"])
def test_an_entry_point_that_the_driver_lacks(lab, name):
    future = lab.defining("future/libcuda.so.1", "cuInit", "cuFuncLoad")
    module = lab.needing(f"kernels/{name}", "cuInit", "cuFuncLoad", flags=[future] if name == "m.so" else [])
    for options, variables in (
        (["--probe"], {"LD_LIBRARY_PATH": lab.driver()}),
        (["--driver", "535.54"], {}),
    ):
        answer = lab.ask(module, *options, **variables)
        assert answer.codes() == {"driver-too-old"} and "cuFuncLoad came with CUDA 12.4" in answer.said(
            "driver-too-old"
        )
    assert lab.ask(module, "--driver", "12.4").status == 0


def test_floors_name_both_versions_and_both_ways_out(lab):
    cu12 = lab.install_dsl("4.9.0", ["cu12/lib", "cu13/lib"])
    cu13 = lab.write(str(cu12).replace("cu12", "cu13"), RUNTIME.read_bytes() + b"cuCtxGetDevice_v2")
    finding = lab.ask(MODULE, "--driver", "575.57.08", CUTE_DSL_LIBS=cu13).finding("driver-too-old")
    assert "580" in finding["message"] and "575.57.08" in finding["message"]
    assert finding["fix"].startswith("install driver 580") and finding["fix"].endswith(
        f"export CUTE_DSL_LIBS={cu12}"
    )
    assert lab.ask(MODULE, "--driver", "580.65.06", CUTE_DSL_LIBS=cu13).findings == []


def test_a_documented_floor_warns_and_a_known_one_fails(lab):
    assert lab.ask(*CHECK, "--driver", "570.86.15").codes("warning") == {"driver-too-old"}
    old = lab.defining("libcuda_dialect_runtime.so", *TWELVE)
    assert lab.ask(MODULE, "-L", old, "--driver", "570.86.15").codes() == {"driver-too-old"}
    for driver in ("575.51.03", "575", "12.9", "610.1"):
        assert lab.ask(MODULE, "-L", old, "--driver", driver).findings == []
