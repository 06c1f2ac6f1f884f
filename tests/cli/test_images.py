"""Saved container images. The tree that umoci unpacks gives each expected verdict."""

import json
import os
import random
import re
import tarfile
from pathlib import Path

import pytest
from archives import docker_archive, tar_of
from lab import SITE, SYMCHECK, system_library
from real_images import PATH, environment_layer, with_umoci


class Image:
    def __init__(self, lab, tool):
        self.lab, self.umoci, self.skopeo = lab, tool("umoci"), tool("skopeo")
        lab.tool(self.umoci, "init", "--layout", "oci")
        lab.tool(self.umoci, "new", "--image", "oci:t")
        self.add({"lib/libc.so.6": lab.defining("libc.so.6", "puts", flags=["-nostdlib"]).read_bytes()})

    def add(self, entries):
        self.lab.write("layer.tar", tar_of(entries))
        self.lab.tool(self.umoci, "raw", "add-layer", "--image", "oci:t", "layer.tar")

    def saved(self, form, name, *options):
        self.lab.tool(self.skopeo, "--insecure-policy", "copy", "-q", *options, "oci:oci:t", f"{form}:{name}")
        return name

    def unpacked(self, *arguments, **variables):
        self.lab.tool(self.umoci, "raw", "unpack", "--rootless", "--image", "oci:t", "tree")
        return self.lab.ask(*arguments, "--sysroot", "tree", **variables)


@pytest.fixture
def image(lab, tool):
    return Image(lab, tool)


def verdict(answer, name):
    findings = [(each["cause_id"], each["severity"], each.get("files")) for each in answer.findings]
    return json.dumps([answer.status, findings, [each["path"] for each in answer.data["modules"]]]).replace(
        f'"{name}/', '"'
    )


def libraries(lab):
    good = lab.defining("good/libdep.so", "f", flags=["-nostdlib"])
    old = lab.defining("old/libdep.so", "g", flags=["-nostdlib"])
    return [path.read_bytes() for path in (good, old, lab.needing("m.so", "f", flags=["-nostdlib", good]))]


def test_every_form_gives_the_findings_of_the_unpacked_tree(lab, image):
    good, old, module = libraries(lab)
    image.add({"opt/a/libdep.so": good, "opt/b/libdep.so": old, "app/m.so": module})
    image.add({"opt/a/.wh.libdep.so": b""})
    path = "/opt/a:/opt/b"
    lab.tool(image.umoci, "config", "--image", "oci:t", "--config.env", f"LD_LIBRARY_PATH={path}")
    expected = image.unpacked("scan", "tree", LD_LIBRARY_PATH=path)
    assert expected.codes() == {"unresolved-symbol"}
    forms = ["oci", image.saved("docker-archive", "d.tar"), image.saved("oci-archive", "o.tar")]
    forms.append(image.saved("oci", "z", "--dest-compress-format", "zstd"))
    lab.tool("gzip", "-k", "d.tar")
    (lab / "scratch").mkdir()
    for name in [*forms, "d.tar.gz"]:
        assert verdict(lab.ask("scan", name, TMPDIR=lab / "scratch"), name) == verdict(expected, "tree")
        assert lab.ask("/app/m.so", "--sysroot", name).unresolved == ["f"]
    assert os.listdir(lab / "scratch") == []


@pytest.mark.parametrize("seed", range(8))
def test_random_layers(lab, image, seed):
    chance, (good, old, module) = random.Random(seed), libraries(lab)
    image.add({"app/m.so": module, "a/libdep.so": good})
    for _ in range(4):
        entries = {}
        for directory in chance.sample(["a", "b", "c"], 2):
            library = f"{directory}/libdep.so"
            entries |= chance.choice(
                [
                    {directory: None, library: chance.choice([good, old])},
                    {directory: None, f"{directory}/.wh.libdep.so": b""},
                    {f".wh.{directory}": b""},
                    {directory: None, f"{directory}/libnew.so": good, f"{directory}/.wh..wh..opq": b""},
                    {
                        directory: None,
                        library: (tarfile.SYMTYPE, chance.choice(["/a/libnew.so", "../../../b/libnew.so"])),
                    },
                    {directory: None, f"{directory}/x": old, library: (tarfile.LNKTYPE, f"{directory}/x")},
                ]
            )
        image.add(entries)
    lab.tool(image.umoci, "config", "--image", "oci:t", "--config.env", "LD_LIBRARY_PATH=/a:/b:/c")
    expected = image.unpacked("scan", "tree", LD_LIBRARY_PATH="/a:/b:/c")
    assert verdict(lab.ask("scan", "oci"), "oci") == verdict(expected, "tree")


def test_a_small_plain_layer_in_a_directory(lab):
    module = lab.needing("m.so", "f", flags=["-nostdlib"]).read_bytes()
    lab.write("d.tar", docker_archive([tar_of({"app/m.so": module})], []))
    lab.tool("tar", "xf", "d.tar", "--one-top-level")
    assert lab.ask("scan", "d").unresolved == lab.ask("scan", "d.tar").unresolved == ["f"]


def test_large_and_sparse_files_in_a_packed_layer(lab, image):
    """Each module's tables lie megabytes into it, so a block in the wrong place changes the verdict."""
    for name, filling in {"full": 1, "holes": 0}.items():
        source = f".section .rodata\n.fill 5000001, 1, {filling}\n.text\ncall gone_{name}@PLT\n"
        module = lab.compile(f"{name}.so", source, "-nostdlib", language="assembler")
        (lab / "files/app").mkdir(parents=True, exist_ok=True)
        lab.tool("cp", "--sparse=always", module, "files/app")
    lab.tool("tar", "--sparse", "--format=posix", "-cf", "layer.tar", "-C", "files", "app")
    lab.tool(image.umoci, "raw", "add-layer", "--image", "oci:t", "layer.tar")
    answer = lab.ask("scan", "oci")
    assert sorted(answer.unresolved) == ["gone_full", "gone_holes"]
    assert verdict(answer, "oci") == verdict(image.unpacked("scan", "tree"), "tree")
    cramped = lab.run("bash", "-c", 'ulimit -f 3000; exec "$@"', "bash", SYMCHECK, "scan", "oci")
    assert cramped.returncode == 2 and "TMPDIR" in cramped.stdout + cramped.stderr


def test_a_link_resolves_inside_the_image(lab, image):
    libz = os.path.realpath(system_library("libz.so.1"))
    module = lab.needing("m.so", "deflate", flags=["-nostdlib", libz])
    image.add(
        {"app/m.so": module.read_bytes(), "lib/libz.so.1": (tarfile.SYMTYPE, f"../../../../../..{libz}")}
    )
    assert lab.ask(module).status == 0 and lab.ask("scan", "oci").codes() == {"dependency-not-found"}


def test_the_doctor_finds_the_images_python_and_checks_its_files(lab, image):
    runtime = lab.install_dsl(prefix="env")
    runtime.write_bytes(runtime.read_bytes()[:-1] + b"\1")
    image.add(
        {
            f"srv/{path.relative_to(lab / 'env')}": path.read_bytes()
            for path in (lab / "env").rglob("*")
            if path.is_file()
        }
    )
    image.add({"srv/bin/python3": b"", "srv/pyvenv.cfg": b""})
    lab.tool(image.umoci, "config", "--image", "oci:t", "--config.env", "PATH=/srv/bin")
    answer = lab.ask("doctor", "--sysroot", "oci")
    assert answer.data["stack"]["environment"] == [f"/srv/{SITE}"] and "package-damaged" in answer.codes()
    assert answer.codes() == image.unpacked("doctor", PATH="/srv/bin").codes()


def test_a_damaged_image_gets_a_clear_error(lab, image):
    data = (lab / image.saved("docker-archive", "d.tar")).read_bytes()
    lab.write("cut.tar", data[:6000])
    assert "cut short" in lab.ask("scan", "cut.tar").said("bad-input")
    lab.write("changed.tar", data.replace(b"puts", b"putz"))
    assert "digest" in lab.ask("scan", "changed.tar").said("bad-input")
    next(path for path in (lab / "oci/blobs/sha256").iterdir() if path.read_bytes()[:1] == b"\x1f").unlink()
    assert "is missing" in lab.ask("scan", "oci").said("bad-input")


@pytest.mark.parametrize("entry", [{"../outside": b"x"}, {"inside": (tarfile.LNKTYPE, "../../outside")}])
def test_a_path_that_leads_outside(lab, image, entry):
    image.add(entry)
    assert "leads out of the image" in lab.ask("scan", "oci").said("bad-input")


def configured(image, *variables, tag="t"):
    options = [word for variable in variables for word in ("--config.env", variable)]
    image.lab.tool(image.umoci, "config", "--image", "oci:t", "--tag", tag, *options)


def test_one_of_several_images_is_chosen_by_name(lab, image):
    good, _, module = libraries(lab)
    image.add({"opt/libdep.so": good, "app/m.so": module})
    configured(image, "LD_LIBRARY_PATH=/opt", tag="sound")
    assert "PATH:NAME" in (said := lab.ask("scan", "oci").said("bad-input")) and "sound" in said
    assert lab.ask("scan", "oci:sound").status == 0
    assert lab.ask("scan", "oci:t").codes() == {"dependency-not-found"}
    assert "no image named other" in lab.ask("scan", "oci:other").said("bad-input")
    assert lab.ask("scan", image.saved("dir", "plain")).codes() == {"dependency-not-found"}
    assert "by itself" in lab.ask("scan", "plain", "oci:t").said("bad-input")


def test_a_platform_is_chosen_and_another_architecture_is_checked(lab, image, tool):
    cross = tool("aarch64-linux-gnu-gcc")
    lab.tool(cross, "-shared", "-nostdlib", lab.write("c.c", "int puts;"), "-o", "libc.arm")
    lab.tool(
        cross, "-shared", "-nostdlib", lab.write("a.c", "int f(); int g() { return f(); }"), "-o", "a.so"
    )
    lab.tool(image.umoci, "tag", "--image", "oci:t", "native")
    image.add({"lib/libc.so.6": (lab / "libc.arm").read_bytes(), "app/a.so": (lab / "a.so").read_bytes()})
    lab.tool(image.umoci, "config", "--image", "oci:t", "--architecture", "arm64")
    index = json.loads((lab / "oci/index.json").read_text())
    for entry in index["manifests"]:
        is_native = "native" in entry.pop("annotations").values()
        entry["platform"] = {"os": "linux", "architecture": "amd64" if is_native else "arm64"}
    lab.write("oci/index.json", json.dumps(index))
    assert lab.ask("scan", "oci").status == 0
    assert lab.ask("scan", "oci", "--platform", "linux/arm64").unresolved == ["f"]
    doctor = lab.ask("doctor", "--sysroot", "oci", "--platform", "linux/arm64")
    assert doctor.data["stack"]["system"]["architecture"] == "aarch64"
    assert "no image for linux/386" in lab.ask("scan", "oci", "--platform", "linux/386").said("bad-input")

    # Outside an image there is no aarch64 glibc to check against.
    lab.install(
        "fast", "1.0", {f"fast/{name}.so": (lab / "a.so").read_bytes() for name in "ab"}, prefix="env"
    )
    lab.defining("env/lib/libnative.so", "h")
    assert lab.ask("scan", "env").cause("environment-for-other-machine")["machine"] == "aarch64"


# As the nvidia/cuda base images put it.
REQUIREMENT = "NVIDIA_REQUIRE_CUDA=cuda>=12.8 " + " ".join(
    f"brand={brand},driver>=535,driver<536" for brand in ("unknown", "tesla", "nvidia", "quadro")
)


@pytest.mark.parametrize(
    ("variables", "gpu", "driver", "cause"),
    [
        ([REQUIREMENT], "H100", "570.172.08", None),
        ([REQUIREMENT], "H100", "550.54.15", "image-requirement-unmet"),
        ([REQUIREMENT], "sm_90", "535.104.05", None),
        ([REQUIREMENT], "RTX 4090", "535.104.05", "image-requirement-unmet"),
        ([REQUIREMENT], "sm_89", "535.104.05", "image-requirement-in-doubt"),
        ([REQUIREMENT, "NVIDIA_DISABLE_REQUIRE=true"], "H100", "550.54.15", None),
        (["CUDA_VERSION=12.8.1"], "H100", "550", "image-requirement-unmet"),
        (["NVIDIA_REQUIRE_ARCH=arch>=9.0"], "A100", "570", "image-requirement-unmet"),
        (["NVIDIA_REQUIRE_DRIVER=driver>=570.100"], "A100", "r570", "image-requirement-in-doubt"),
        (["NVIDIA_DRIVER_CAPABILITIES=utility"], "A100", "570", "image-without-compute"),
    ],
)
def test_what_an_image_requires_of_its_node(lab, image, variables, gpu, driver, cause):
    configured(image, *variables)
    for command in ("scan", "doctor"):
        answer = lab.ask(command, "oci", "--arch", gpu, "--driver", driver)
        assert [each["cause_id"] for each in answer.findings] == ([cause] if cause else [])
        assert answer.status == 0 and answer.codes("note") == set()


def add_cuda_13_program(lab, image):
    """It needs libcudart 13, and libcuda, which only the node has."""
    flags = ["-nostdlib"]
    cudart = lab.defining("libcudart.so.13", "cudaMalloc", flags=[*flags, "-Wl,-soname,libcudart.so.13"])
    libcuda = lab.defining("libcuda.so.1", "cuInit", flags=[*flags, "-Wl,-soname,libcuda.so.1"])
    module = lab.needing("m.so", "cudaMalloc", "cuInit", flags=[*flags, cudart, libcuda])
    image.add({"lib/libcudart.so.13": cudart.read_bytes(), "app/m.so": module.read_bytes()})
    return libcuda.read_bytes()


def test_forward_compatibility_counts_where_it_would_be_used(lab, image):
    def causes(gpu, driver):
        answer = lab.ask("scan", "oci", "--arch", gpu, "--driver", driver)
        return answer.status, {each["cause_id"] for each in answer.findings if "compat" in each["cause_id"]}

    libcuda, compat = add_cuda_13_program(lab, image), "usr/local/cuda/compat"
    assert causes("H100", "580.95.05") == (0, set()) and causes("H100", "535.104.05") == (1, set())
    image.add(
        {
            f"{compat}/libcuda.so.580.95.05": libcuda,
            f"{compat}/libcuda.so.1": (tarfile.SYMTYPE, "libcuda.so.580.95.05"),
        }
    )
    assert causes("H100", "535.104.05") == (0, {"compat-library-used"})
    assert causes("sm_89", "535.104.05") == (0, {"compat-library-in-doubt"})
    assert causes("RTX 4090", "535.104.05") == (1, {"compat-library-unsupported"})
    assert causes("H100", "590.48.01") == (0, set())
    assert "gpu-newer-than-driver" in str(
        lab.ask("scan", "oci", "--arch", "B200", "--driver", "535").findings
    )
    configured(image, f"LD_LIBRARY_PATH=/{compat}")
    assert causes("H100", "590.48.01") == (1, {"compat-library-older"})


def test_on_which_nodes_an_image_runs(lab, image):
    add_cuda_13_program(lab, image)
    (lab / "nodes").mkdir()
    for number, driver in enumerate(["580.95.05", "580.95.05", "570.172.08", "580.95.05", "570.172.08"], 1):
        arguments = ("--arch", "H100", "--driver", driver, "--host", f"libnode{number}.so")
        lab.ask("snapshot", "-o", f"nodes/gpu0{number}.json", *arguments)
    for command in (["scan", "oci"], ["/app/m.so", "--sysroot", "oci"]):
        answer = lab.ask(*command, "--target", "nodes")
        assert [(row["ok"], row["names"]) for row in answer.data["machines"]] == [
            (True, ["gpu01", "gpu02", "gpu04"]),
            (False, ["gpu03", "gpu05"]),
        ]
    printed = lab.run(SYMCHECK, "scan", "oci", "--target", "nodes").stdout
    assert "  ok: gpu01, gpu02, gpu04\n  driver-too-old (" in printed and "): gpu03, gpu05\n" in printed
    lab.ask("snapshot", "-o", "laptop.json")
    assert (
        lab.ask("scan", "oci", "--target", "laptop.json").cause("node-without-driver")["severity"] == "error"
    )


@pytest.mark.parametrize("maker", ["umoci", "buildah"])
def test_an_image_of_debian_and_real_wheels(lab, tool, real, maker):
    """Its last layer breaks the DSL, by removing a library."""
    removal = f"opt/venv/{SITE}/tvm_ffi/lib/.wh.libtvm_ffi.so"
    layers = [real("debian") / "root.tar", environment_layer(lab, real("dsl-4.5.2"))]
    if maker == "umoci":
        with_umoci(lab, [*layers, lab.write("removal.tar", tar_of({removal: b""}))])
    else:
        if os.getuid():
            pytest.skip("buildah needs root here")
        buildah = [tool("buildah"), "--root", lab / "store", "--runroot", lab / "run", "--storage-driver=vfs"]
        container = lab.tool(*buildah, "from", "scratch").strip()
        for layer in layers:
            lab.tool(*buildah, "add", container, layer, "/")
        os.remove(f"{lab.tool(*buildah, 'mount', container).strip()}/{removal.replace('.wh.', '')}")
        lab.tool(*buildah, "config", "--env", f"PATH={PATH}", container)
        lab.tool(*buildah, "commit", container, "oci:oci:t")
    lab.tool("skopeo", "--insecure-policy", "copy", "-q", "oci:oci:t", "docker-archive:d.tar")
    lab.tool("umoci", "raw", "unpack", "--rootless", "--image", "oci:t", "tree")

    node = ["--arch", "H100", "--driver", "560.35.03"]
    scanned = lab.ask("scan", "tree", "--sysroot", "tree", *node, PATH=PATH)
    examined = lab.ask("doctor", "--sysroot", "tree", *node, PATH=PATH)
    assert len(scanned.data["modules"]) > 500 and "libtvm_ffi.so" in scanned.said("dependency-not-found")
    for name in ("oci", "d.tar"):
        assert verdict(lab.ask("scan", name, *node), name) == verdict(scanned, "tree")
        assert lab.ask("doctor", name, *node).findings == examined.findings


def test_a_real_forward_compatibility_library(lab, image, real):
    """Its note lists the branches that it serves: 535 and 550, but not 560."""
    add_cuda_13_program(lab, image)
    library = next(real("compat-590").rglob("libcuda.so.590*"))
    compat = "usr/local/cuda/compat"
    link = (tarfile.SYMTYPE, library.name)
    image.add({f"{compat}/{library.name}": library.read_bytes(), f"{compat}/libcuda.so.1": link})
    glibc = re.findall(r"/\S+", lab.tool("ldd", library))
    image.add({f"lib/{Path(path).name}": Path(path).read_bytes() for path in glibc})
    answers = {
        driver: lab.ask("scan", "oci", "--arch", "H100", "--driver", driver)
        for driver in ("535.104.05", "550.54.15", "560.35.03", "590.48.01")
    }
    assert [answer.status for answer in answers.values()] == [0, 0, 1, 0]
    assert answers["535.104.05"].cause("compat-library-used")["severity"] == "note"
    assert answers["560.35.03"].codes() == {"driver-too-old"}
    assert "compat" not in str(answers["590.48.01"].findings)
