"""Saved container images. The tree that umoci unpacks gives each expected verdict."""

import io
import json
import os
import random
import tarfile

import pytest
from lab import SITE, system_library


class Image:
    def __init__(self, lab, tool):
        self.lab, self.umoci, self.skopeo = lab, tool("umoci"), tool("skopeo")
        lab.tool(self.umoci, "init", "--layout", "oci")
        lab.tool(self.umoci, "new", "--image", "oci:t")
        self.add({"lib/libc.so.6": lab.defining("libc.so.6", "puts", flags=["-nostdlib"]).read_bytes()})

    def add(self, entries):
        """Bytes are a file, None a directory, and a pair the type and the target of a link."""
        with tarfile.open(self.lab / "layer.tar", "w") as layer:
            for name, value in entries.items():
                member = tarfile.TarInfo(name)
                member.mode = 0o755
                if isinstance(value, bytes):
                    member.size = len(value)
                else:
                    member.type, member.linkname = value or (tarfile.DIRTYPE, "")
                layer.addfile(member, io.BytesIO(value) if member.size else None)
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


def test_a_link_resolves_inside_the_image(lab, image):
    libz = os.path.realpath(system_library("libz.so.1"))
    module = lab.needing("m.so", "deflate", flags=["-nostdlib", libz])
    image.add(
        {"app/m.so": module.read_bytes(), "lib/libz.so.1": (tarfile.SYMTYPE, f"../../../../../..{libz}")}
    )
    assert lab.ask(module).status == 0 and lab.ask("scan", "oci").codes() == {"dependency-not-found"}


def test_the_doctor_finds_the_images_python_and_checks_its_files(lab, image):
    runtime = lab.install_dsl(prefix="env")
    runtime.write_bytes(runtime.read_bytes() + b"\0")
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
