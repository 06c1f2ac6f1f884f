"""What JITs leave on disk. The real JITs fill their caches under --all, and small ones stand in for them."""

import zipfile

import pytest
from lab import ROOT

HASH = "c" + "a" * 51
FITS, OTHER_GPU = ["--arch", "sm_90", "--driver", "580.95.05"], ["--arch", "sm_80", "--driver", "580.95.05"]
OLD_DRIVER = ["--arch", "sm_90", "--driver", "550.54.15"]


@pytest.fixture
def kernel(lab, tool):
    def build(name, kind):
        (lab / name).parent.mkdir(parents=True, exist_ok=True)
        lab.tool(tool("nvcc"), f"-{kind}", "-arch=sm_90a", ROOT / "fixtures/device/kernel.cu", "-o", name)
        return lab / name

    return build


def verdict(answer):
    return answer.codes("error") | answer.codes("warning")


def test_only_the_file_that_is_loaded_counts_and_another_gpu_is_a_note(lab, kernel):
    cubin = kernel("cache/A/k.cubin", "cubin")
    lab.write("cache/A/k.ptx", ".version 99.0\n.target sm_90\n.entry k() { ret; }\n")
    assert verdict(lab.ask("scan", "cache", *FITS)) == {"ptx-too-new"}
    lab.write("cache/A/__grp__k.json", "{}")
    assert verdict(lab.ask("scan", "cache", *FITS)) == set()
    other = lab.ask("scan", "cache", *OTHER_GPU)
    assert verdict(other) == set() and "compile again" in other.cause("cache-entry-for-another")["cause"]
    assert lab.ask(cubin, *OTHER_GPU).codes() == {"no-kernel-image"}
    assert verdict(lab.ask("scan", "cache", *OLD_DRIVER)) == {"driver-too-old"}


@pytest.fixture
def compiled_model(lab):
    """A library that needs libtorch.so, and an environment with that."""
    torch = lab.defining("libtorch.so", "aoti_torch_clone")
    lab.install("torch", "2.16.0", {"torch/lib/libtorch.so": torch.read_bytes(), "torch/__init__.py": ""})
    lab.install("other", "1", {"other.py": ""}, prefix="bare")
    return lab.needing("wrapper.so", "aoti_torch_clone", flags=[torch]).read_bytes()


def test_an_entry_has_its_hosts_libraries(lab, compiled_model):
    lab.write(f"cache/{HASH}/{HASH}.wrapper.so", compiled_model)
    lab.needing(f"cache/{HASH}/{HASH}.wrapper.o", "in_another_object")
    assert verdict(lab.ask("scan", "cache", "--prefix", "venv")) == set()
    assert lab.ask("scan", "cache", "--prefix", "bare").codes() == {"dependency-not-found"}


def test_a_model_package_is_opened_wherever_it_is_met(lab, compiled_model, kernel):
    with zipfile.ZipFile(lab.write("models/m.pt2", ""), "w") as package:
        package.writestr(f"m/data/aotinductor/model/{HASH}.wrapper.so", compiled_model)
        package.write(kernel("k.cubin", "cubin"), f"m/data/aotinductor/model/{HASH}.cubin")
    for command in (["models/m.pt2"], ["scan", "models"], ["scan", "models/m.pt2"]):
        assert verdict(lab.ask(*command, "--prefix", "venv", *FITS)) == set()
        assert lab.ask(*command, "--prefix", "venv", *OTHER_GPU).codes() == {"no-kernel-image"}
        assert lab.ask(*command, "--prefix", "bare").codes() == {"dependency-not-found"}


def test_an_entry_of_another_release_is_never_loaded(lab):
    lab.install("flashinfer-python", "0.7.6", {"flashinfer/__init__.py": ""})
    for release, status in (("0.6.1", 0), ("0.7.6", 1)):
        lab.needing(f"{release}-cache/{release}/90a/cached_ops/q/q.so", "gone")
        assert lab.ask("scan", f"{release}-cache", "--prefix", "venv").status == status


def test_a_users_profile_describes_a_cache(lab):
    lab.write("p.json", '{"profile": 1, "name": "p", "caches": [{"name": "a cache", "files": ["*/entry.*"], '
              '"loads": ["*.so"], "host": ["p/libhost.so"], "supplies": ["p_*"]}]}')  # fmt: skip
    lab.install("p", "1", {"p/libhost.so": lab.defining("libhost.so", "hosted").read_bytes()})
    lab.needing("cache/entry.so", "hosted", "p_given")
    assert [
        lab.ask("scan", "cache", "--prefix", "venv", *more).status for more in ([], ["--profile", "p.json"])
    ] == [1, 0]


def test_an_archive_that_is_not_opened_is_named(lab):
    lab.defining("d/m.so", "f")
    names = [f"d/{name}" for name in ("a.tar", "b.tar.gz", "c.zip", "image/oci-layout")]
    for name in names:
        lab.write(name, "x")
    finding = lab.ask("scan", "d").cause("archive-not-opened")
    assert (finding["severity"], finding["files"]) == ("warning", names)


@pytest.mark.parametrize(
    "jit, has_kernels, has_runtime",
    [("triton", True, False), ("inductor", False, True), ("tilelang", True, True), ("flashinfer", True, True),
     ("quack", True, True), ("warp", True, False)],
)  # fmt: skip
def test_a_real_cache(lab, real, tool, jit, has_kernels, has_runtime):
    environment = real("warp" if jit == "warp" else "vllm")
    path = f"{environment}/bin:{lab.env['PATH']}:{tool('nvcc').removesuffix('/nvcc')}"
    lab.tool(
        environment / "bin/python",
        ROOT / "tests/support/fill_cache.py",
        jit,
        "cache",
        PATH=path,
        HOME=lab.directory,
        timeout=900,
    )
    scan = ["scan", "cache", "--prefix", environment]
    assert verdict(lab.ask(*scan, *FITS)) == set()
    other = lab.ask(*scan, *OTHER_GPU)
    assert not other.errors and ("no-kernel-image" in repr(other)) == has_kernels
    assert not has_kernels or lab.ask(*scan, "--arch", "sm_90", "--driver", "11.8").cause(
        "built-for-newer-cuda"
    )
    lab.install("other", "1", {"other.py": ""})
    assert lab.ask("scan", "cache", "--prefix", "venv", *FITS).status == has_runtime


def test_an_empty_wheel_among_a_packages_files_is_its_data(lab):
    lab.install(
        "p", "1", {"p-1-py3-none-any.whl": "", "p/libp.so": lab.defining("libp.so", "f").read_bytes()}
    )
    assert lab.ask("scan", "venv").status == 0
