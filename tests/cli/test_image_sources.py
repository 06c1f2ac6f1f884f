"""Images as people keep them, their digests, their user, and the cache of layers."""

import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import random
import shutil
import socket
import subprocess
import tarfile
import time
import zipfile

import pytest
from archives import docker_archive, tar_of
from lab import SYMCHECK, Answer, system_library


@pytest.fixture
def root(lab):
    """A root whose program needs libdep.so, which it finds through the image's variables."""
    for name in ("lib/libc.so.6", "lib/ld-linux-x86-64.so.2", "lib64/ld-linux-x86-64.so.2"):
        lab.copy(system_library(os.path.basename(name)), f"root/{name}").chmod(0o755)
    lab.write("root/etc/passwd", "root:x:0:0::/root:\napp:x:1000:1000::/home/app:\n")
    lab.write("root/etc/group", "video:x:44:app\n")
    lab.needing("root/app/main", "f", entry="main", flags=[lab.defining("root/opt/libdep.so", "f")])
    return lab / "root"


def layer_of(lab):
    lab.tool("tar", "-C", "root", "-cf", "layer.tar", ".")
    return (lab / "layer.tar").read_bytes()


def failing(lab):
    return lab.write("app.tar", docker_archive([layer_of(lab)], [])).read_bytes()


def sha(data):
    return hashlib.sha256(data).hexdigest()


def with_names(layers, variables=("LD_LIBRARY_PATH=/opt",)):
    """`layers` maps a member's name to a layer as it is stored, and as it is without compression."""
    digests = [f"sha256:{sha(plain)}" for _, plain in layers.values()]
    documents = {
        "c.json": {"architecture": "amd64", "config": {"Env": variables}, "rootfs": {"diff_ids": digests}},
        "manifest.json": [{"Config": "c.json", "Layers": list(layers)}],
    }
    files = {name: json.dumps(value).encode() for name, value in documents.items()}
    return tar_of({name: stored for name, (stored, _) in layers.items()} | files)


@pytest.mark.parametrize("form", ["xz", "bzip2", "pzstd", "members", "transport", "export", "squashfs"])
def test_each_form_has_the_error(lab, root, tool, form):
    plain, name = failing(lab), "image.tar.gz"
    packers = {"xz": lzma.compress, "bzip2": bz2.compress}
    packers["members"] = lambda data: gzip.compress(data[:70000]) + gzip.compress(data[70000:])
    if form in packers:
        lab.write(name, packers[form](plain))
    elif form == "pzstd":
        lab.tool(tool("pzstd"), "app.tar", "-o", name)
    elif form == "squashfs":
        lab.tool(tool("mksquashfs"), "root", name, "-quiet")
    else:
        name = "docker-archive:app.tar" if form == "transport" else "layer.tar"
    assert "libdep.so" in lab.ask("scan", name).said("dependency-not-found")


def test_a_zstd_window_that_is_too_large_gets_the_command_that_unpacks_it(lab, root, tool):
    failing(lab)
    lab.tool("sh", "-c", f"cat app.tar | {tool('zstd')} --long=31 >app.tar.zst")
    assert "zstd -d --long=31" in lab.ask("scan", "app.tar.zst").said("bad-input")


def test_standard_input_and_a_pipe(lab, root):
    failing(lab)
    for command in ('"$0" scan - <app.tar', 'gzip <app.tar | "$0" scan -', '"$0" scan <(cat app.tar)'):
        assert Answer(lab.run("bash", "-c", f"{command} --format json", SYMCHECK)).finding(
            "dependency-not-found"
        )
    assert "nothing has come" in lab.ask("scan", "-").said("bad-input")
    for path in (shutil.make_archive(lab / "wheel", "zip", root), root / "app/main"):
        answer = Answer(lab.run("bash", "-c", '"$0" scan <(cat "$1") --format json', SYMCHECK, path))
        assert "only a container image can come through a pipe" in answer.said("bad-input")


@pytest.mark.parametrize("compression", ["gzip", "xz", "zstd", "lz4"])
def test_squashfs_has_the_variables_that_enroot_keeps(lab, root, tool, compression):
    lab.write("root/etc/environment", "LD_LIBRARY_PATH=/opt\n")
    lab.tool(tool("mksquashfs"), "root", "a.sqsh", "-quiet", "-comp", compression)
    answer = lab.ask("scan", "a.sqsh")
    assert answer.status == 0 and len(answer.data["modules"]) == 5
    lab.write("cut.sqsh", (lab / "a.sqsh").read_bytes()[:200000])
    assert "cut short" in lab.ask("scan", "cut.sqsh").said("bad-input")


def test_a_sif_image_from_apptainer(lab, root, tool, real):
    apptainer = real("apptainer") / "bin/apptainer"
    script = 'export BASE="${BASE:-"/opt"}"; '
    script += "export A=1 LD_LIBRARY_PATH=$BASE${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\n"
    for name, text in (("good", script), ("bad", "")):
        lab.write("root/.singularity.d/env/10-docker2singularity.sh", text)
        lab.tool(tool("mksquashfs"), "root", f"{name}.sqsh", "-quiet")
        lab.tool(apptainer, "sif", "new", f"{name}.sif")
        partition = ["--datatype=4", "--parttype=2", "--partfs=1", "--partarch=2"]
        lab.tool(apptainer, "sif", "add", *partition, f"{name}.sif", f"{name}.sqsh")
    assert lab.ask("scan", "good.sif").status == 0
    assert lab.ask("scan", "bad.sif").finding("dependency-not-found")


def test_a_registry_on_loopback(lab, root, tool):
    failing(lab)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    host = f"127.0.0.1:{port}"
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(lab / "kept")}},
        "http": {"addr": host},
    }
    lab.write(".config/containers/registries.conf", f'[[registry]]\nlocation = "{host}"\ninsecure = true\n')
    lab.env |= {"HOME": str(lab.directory), "TMPDIR": str(lab.write("tmp/x", "").parent)}
    serve = [tool("docker-registry"), "serve", lab.write("registry.yml", json.dumps(settings))]
    with subprocess.Popen(serve, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as registry:
        try:
            for _ in range(100):
                if (
                    lab.run(
                        tool("skopeo"), "copy", "docker-archive:app.tar", f"docker://{host}/app:1"
                    ).returncode
                    == 0
                ):
                    break
                time.sleep(0.1)
            assert "libdep.so" in lab.ask("scan", f"docker://{host}/app:1").said("dependency-not-found")
            assert "manifest unknown" in lab.ask("scan", f"docker://{host}/app:2").said("bad-input")
            assert "skopeo" in lab.ask("scan", f"docker://{host}/app:1", PATH="/none").said("bad-input")
        finally:
            registry.terminate()
    assert os.listdir(lab / "tmp") == ["x"]


def test_an_index_with_variants_and_unknown_entries(lab, root):
    def blob(data, **more):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        lab.write(f"oci/blobs/sha256/{sha(data)}", data)
        return {"digest": f"sha256:{sha(data)}", **more}

    def image(variables, **platform):
        configuration = blob({"architecture": "amd64", "config": {"Env": variables}})
        manifest = {"config": configuration, "layers": [blob(layer_of(lab))]}
        return blob(manifest, platform={"os": "linux", "architecture": "amd64", **platform})

    entries = [
        blob(b"?", mediaType="application/xml"),
        image([], variant="v3"),
        image(["LD_LIBRARY_PATH=/opt"]),
        image(["A=1"]),
    ]
    lab.write("oci/index.json", json.dumps({"manifests": entries}))
    lab.write("oci/oci-layout", "{}")
    for platform, status in (
        ("linux/amd64", 0),
        ("linux/amd64/v2", 0),
        ("linux/amd64/v3", 1),
        ("amd64/v4", 1),
    ):
        assert lab.ask("scan", "oci", "--platform", platform).status == status
    assert lab.ask("scan", "oci").status == 0


@pytest.mark.parametrize("name", ["{}.tar.gz", "layer.tgz", "0" * 64 + ".tar", "blobs/sha256/{}"])
def test_a_changed_layer_is_refused_under_any_name(lab, root, name):
    lab.env["XDG_CACHE_HOME"] = str(lab / "cache")
    lab.write("root/data", b"before" * 9)
    plain = layer_of(lab)
    stored = gzip.compress(plain, 0, mtime=0)
    name = name.format(sha(stored))
    assert lab.ask("scan", lab.write("a.tar", with_names({name: (stored, plain)}))).status == 0
    for changed in (
        stored.replace(b"before", b"BEFORE"),
        gzip.compress(plain.replace(b"before", b"BEFORE"), 0, mtime=0),
    ):
        assert lab.ask("scan", lab.write("a.tar", with_names({name: (changed, plain)}))).status == 2


@pytest.mark.parametrize(
    "path, mode, owner",
    [
        ("opt/libdep.so", 0o600, (0, 0)),
        ("opt/libdep.so", 0o600, (1000, 0)),
        ("opt/libdep.so", 0o640, (0, 44)),
        ("opt/libdep.so", 0o604, (0, 1000)),
        ("opt", 0o700, (0, 0)),
        ("opt", 0o711, (0, 0)),
        ("unused", 0o700, (0, 0)),
    ],
)
def test_what_the_user_cannot_read_does_not_load(lab, root, path, mode, owner):
    if os.geteuid():
        pytest.skip("chroot needs root")
    lab.needing("root/unused/libx.so", "gone")
    (root / "unused").chmod(0o700)
    os.chown(root / path, *owner)
    (root / path).chmod(mode)
    real = lab.run(
        "/usr/sbin/chroot", "--userspec=1000:1000", "--groups=44", "root", "/app/main", LD_LIBRARY_PATH="/opt"
    )
    answer = lab.ask(
        "scan", lab.write("a.tar", docker_archive([layer_of(lab)], ["LD_LIBRARY_PATH=/opt"], User="app"))
    )
    assert (answer.status == 1) == ("libdep.so" in real.stderr), answer


def test_weights_are_passed_over(lab, root):
    with open(root / "model.safetensors", "wb") as weights:
        weights.truncate(40 << 30)
    lab.tool("tar", "-C", "root", "-Scf", "layer.tar", ".")
    plain = (lab / "layer.tar").read_bytes()
    assert (
        lab.ask("scan", lab.write("a.tar", with_names({"l.tgz": (gzip.compress(plain), plain)}))).status == 0
    )


def test_other_formats_and_hidden_images_are_named(lab, root):
    plain = failing(lab)
    lab.write("a.lz4", b"\x04\x22\x4d\x18" + bytes(64))
    assert "`lz4 -d " in lab.ask("scan", "a.lz4").said("bad-input")
    with zipfile.ZipFile(lab / "a.zip", "w") as artifact:
        artifact.writestr("app.tar", plain)
    lab.write("dist/app.tar", plain)
    for path in ("a.zip", "dist"):
        assert "app.tar" in str(lab.ask("scan", path).cause("archive-not-opened"))


SECRET = b"DUMMYSECRET"


def large_library(lab, name, *more):
    """Its code is 5 MB, so that a layer's reader makes an outline of it."""
    source = 'int gone(void); int (*use)(void) = gone; asm(".text; .fill 5000000, 1, 0x90");'
    return lab.compile(name, source, *more)


@pytest.fixture
def cached(lab, root):
    """Scans an image with a gzip layer, and tells whether it wrote to the cache."""
    lab.env["XDG_CACHE_HOME"] = str(lab / "cache")
    library = large_library(lab, "libbig.so").read_bytes()
    files = {"app/.env": SECRET, "app/liba.so": library, "app/main.py": SECRET * 9, "app/libb.so": library}
    files |= {"app/weights": SECRET * 500000, "app/libc2.so": library + SECRET * 9000}
    base, plain = layer_of(lab), tar_of(files)
    stored = gzip.compress(plain, 1)
    lab.write("a.tar", with_names({"base.tar": (base, base), f"blobs/sha256/{sha(stored)}": (stored, plain)}))

    def scan(*options, **variables):
        held = [open(path) for path in (lab / "cache").rglob("*.outlines")]  # noqa: SIM115
        before = {os.fstat(file.fileno()).st_ino for file in held}
        assert lab.ask("scan", "a.tar", *options, **variables).findings == expected
        after = {path.stat().st_ino for path in (lab / "cache").rglob("*.outlines")}
        for file in held:
            file.close()
        return bool(after - before)

    expected = lab.ask("scan", "a.tar", "--no-cache").findings
    assert len(expected[0]["files"]) == 3 and not (lab / "cache").exists()
    return scan


def test_a_library_is_outlined_once_even_if_the_cache_is_moved(lab, cached):
    assert not cached(SYMCHECK_CACHE_GB=0)
    assert cached() and not cached()
    shutil.move(shutil.copytree(lab / "cache", lab / "saved"), lab / "restored")
    shutil.rmtree(lab / "cache")
    (lab / "restored").rename(lab / "cache")
    assert not cached()
    assert "SYMCHECK_CACHE_GB" in lab.ask("scan", "a.tar", SYMCHECK_CACHE_GB="5G").said("bad-input")


def test_the_cache_holds_no_text_of_other_files(lab, cached):
    lab.write("cache/symcheck/layers/of-an-earlier-release.store", SECRET)
    assert cached()
    [kept] = (path.read_bytes() for path in (lab / "cache").rglob("*") if path.is_file())
    assert SECRET not in kept and b".env" not in kept and len(kept) < 2_000_000


def test_damage_that_the_cache_would_jump_over_is_found(lab, cached):
    assert cached()
    data = bytearray((lab / "a.tar").read_bytes())
    data[data.index(b"\x1f\x8b\x08", data.index(b"blobs/sha256/")) + 9000] ^= 1
    lab.write("a.tar", bytes(data))
    warm, cold = lab.ask("scan", "a.tar"), lab.ask("scan", "a.tar", "--no-cache")
    assert warm.status == 2 and warm.findings == cold.findings


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_entry_is_made_again(lab, cached, seed):
    assert cached()
    [path] = (lab / "cache").rglob("*.outlines")
    data = bytearray(path.read_bytes())
    data[random.Random(seed).randrange(len(data))] ^= 1
    path.write_bytes(data if seed else data[: len(data) // 2])
    assert cached() and not cached()


def test_the_cache_is_bounded_and_shared(lab, cached):
    old = lab.write("cache/symcheck/layers/old.outlines", b"")
    os.truncate(old, 10**9)
    os.utime(old, (1, 1))
    command = [SYMCHECK, "scan", "a.tar", "--format", "json"]
    runs = [
        subprocess.Popen(
            command, cwd=lab.directory, env=lab.env | {"SYMCHECK_CACHE_GB": "1"}, stdout=subprocess.PIPE
        )
        for _ in range(8)
    ]
    assert len({run.communicate()[0] for run in runs}) == 1 and not old.exists()
    cached()
    assert not cached()


def test_an_outline_gives_the_report_of_the_whole_library(lab, root, tool):
    """A plain layer has its libraries whole. Here one is read again for its code, and one for its symbols."""
    lab.env["XDG_CACHE_HOME"] = str(lab / "cache")
    source = '__global__ void k(int *p) { *p = 1; } const char *const big = "x"; asm(".text; .fill 5000000");'
    lab.write("k.cpp", source.partition("}")[2])
    lab.write("k.cu", source.partition("}")[0] + "}")
    lab.tool(tool("nvcc"), "-shared", "-Xcompiler=-fPIC", "-arch=sm_90", "k.cu", "k.cpp", "-o", "libk.so")
    for name in ("root/app/libk.so", "root/usr/lib/libk.so.1"):
        lab.copy(lab / "libk.so", name)
    lab.install("kern", "1", {"kern/libk.so": (lab / "libk.so").read_bytes()}, prefix="root/opt/venv")
    hides = 'static int __attribute__((used)) gone(void) { return 0; } asm(".text; .fill 5000000");'
    large_library(lab, "root/app/libuser.so", lab.compile("root/opt/libhides.so", hides))
    plain = layer_of(lab)
    stored = gzip.compress(plain, 1)
    reports = []
    for layer in (plain, stored, stored):
        lab.write("a.tar", with_names({f"blobs/sha256/{sha(layer)}": (layer, plain)}))
        reports.append(lab.ask("scan", "a.tar", "--arch", "A100,H100", "--driver", "570").data)
    assert reports[0] == reports[1] == reports[2] and "built-for-newer-cuda" in str(reports[0])
    assert list((lab / "cache").rglob("*.outlines"))


def test_docker_save_lists_every_platform_only_in_its_index(lab, root):
    def blob(value):
        data = value if isinstance(value, bytes) else json.dumps(value).encode()
        lab.write(f"saved/blobs/sha256/{sha(data)}", data)
        return {"digest": f"sha256:{sha(data)}"}

    layer, entries = blob(tar_of({"etc/x": b""})), []
    for name in ("arm64", "amd64"):
        configuration = blob({"architecture": name})
        entries.append(
            blob({"config": configuration, "layers": [layer]}) | {"platform": {"architecture": name}}
        )
    lab.write("saved/index.json", json.dumps({"manifests": [blob({"manifests": entries})]}))
    paths = ["blobs/" + each["digest"].replace(":", "/") for each in (configuration, layer)]
    listed = [{"Config": paths[0], "RepoTags": ["app:1"], "Layers": paths[1:]}]
    lab.write("saved/manifest.json", json.dumps(listed))
    assert lab.ask("scan", "saved", "--platform", "linux/arm64").status == 0
    assert lab.ask("scan", "saved:app:1").status == 0
    assert lab.ask("scan", "saved:app:2").status == 2


def test_a_loader_that_lies_only_where_programs_name_it(lab, root):
    (root / "lib/ld-linux-x86-64.so.2").unlink()
    lab.needing("root/app/libplug.so", "puts")
    assert (
        lab.ask("scan", lab.write("a.tar", docker_archive([layer_of(lab)], ["LD_LIBRARY_PATH=/opt"]))).status
        == 0
    )


@pytest.mark.parametrize(
    ("closed", "status"), [("__init__.py", 1), ("used.py", 1), ("", 1), ("_unused.py", 0), ("data.txt", 0)]
)
def test_source_that_the_user_cannot_read_is_a_failed_import(lab, root, closed, status):
    files = {
        "pk/__init__.py": "from . import used\n",
        "pk/used.py": "",
        "pk/_unused.py": "",
        "pk/data.txt": "",
    }
    site = lab.install("pk", "1", files, prefix="root/opt/venv")
    (site / "pk" / closed).chmod(0o700)
    image = docker_archive([layer_of(lab)], ["LD_LIBRARY_PATH=/opt"], User="app")
    answer = lab.ask("scan", lab.write("a.tar", image))
    assert answer.status == status, answer


def test_many_empty_files_take_little_memory(lab, root):
    written = io.BytesIO()
    with tarfile.open(fileobj=written, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(30000):
            tar.addfile(tarfile.TarInfo(f"data/{number // 1000}/{number}"))
    sizes = []
    for layers in ([layer_of(lab)], [layer_of(lab), written.getvalue()]):
        lab.write("a.tar", docker_archive(layers, []))
        sizes.append(int(lab.run("/usr/bin/time", "-qf%M", SYMCHECK, "scan", "a.tar").stderr))
    assert sizes[1] - sizes[0] < 15000


@pytest.mark.parametrize("mode, user", [(0o755, "app"), (0o744, "app"), (0o711, "app"), (0o755, "nobody")])
def test_the_user_must_be_able_to_start_the_command(lab, root, mode, user):
    if os.geteuid():
        pytest.skip("chroot needs root")
    (root / "app/main").chmod(mode)
    real = lab.run("/usr/sbin/chroot", "--userspec=1000:1000", "root", "/app/main", LD_LIBRARY_PATH="/opt")
    image = docker_archive([layer_of(lab)], ["LD_LIBRARY_PATH=/opt", "PATH=/app"], User=user, Cmd=["main"])
    assert bool(lab.ask("scan", lab.write("a.tar", image)).errors) == (bool(real.stderr) or user == "nobody")
