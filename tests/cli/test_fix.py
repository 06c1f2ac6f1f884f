"""symcheck fix and files of requirements, with each real installer on a local index of small packages."""

import functools
import hashlib
import http.server
import io
import json
import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from environment import Environment
from lab import PYTHON_PACKAGE, SYMCHECK, find_tool

ON_570 = ("--arch", "H100", "--driver", "570")
# pip takes ten times as long, so it is left to the tests of what differs by installer.
EACH_INSTALLER = pytest.mark.parametrize("project", ["uv", "pip"], indirect=True)


class Project(Environment):
    """A virtual environment of uv or of pip, and an index with torch and releases of an extension for it."""

    def __init__(self, lab, installer):
        super().__init__(lab, lab / "venv")
        self.installer = installer
        (lab / "tmp").mkdir()
        (lab / "wheels").mkdir()
        lab.link("tools/uv", find_tool("uv"))
        lab.env |= {"PATH": f"{lab / 'tools'}:{lab.env['PATH']}", "TMPDIR": str(lab / "tmp")}
        lab.write("uv.toml", f'no-index = true\nfind-links = ["{lab / "wheels"}"]\nlink-mode = "copy"\n')
        lab.env |= {"UV_CONFIG_FILE": str(lab / "uv.toml"), "UV_CACHE_DIR": str(lab / "cache")}

    def pip(self, *words):
        start = ["uv", "pip"] if self.installer == "uv" else [self.python, "-m", "pip"]
        return self.lab.run(*start, *words, VIRTUAL_ENV=self.prefix)

    def add(self, *requirements):
        process = self.pip("install", "--no-deps", *requirements)
        assert process.returncode == 0, process.stderr

    def offer_torch(self, version, symbol, files=(), requires=()):
        core = self.lab.defining("built/libcore.so", symbol)
        self.wheel(
            "torch",
            version,
            {"torch/__init__.py": "", "torch/lib/libcore.so": core.read_bytes()} | dict(files),
            requires,
        )

    def offer_addon(self, version, symbol, requires=("torch",), name="addon"):
        core = self.lab.defining("built/libcore.so", symbol)
        extension = self.extension("_C", symbol, libraries=[core], runpath="$ORIGIN/../torch/lib")
        self.wheel(
            name, version, {f"{name}/__init__.py": "from . import _C", f"{name}/_C.so": extension}, requires
        )

    def fix(self, *options, **variables):
        before = contents_of(self.prefix)
        answer = self.lab.ask("fix", self.prefix, *(options or ["--no-probe"]), **variables)
        assert contents_of(self.prefix) == before and not list((self.lab / "tmp").iterdir())
        return answer

    def run(self, answer, *options):
        """The command as it is printed, from another directory."""
        self.lab.tool("sh", "-c", f"cd / && {answer.data['command']}")
        assert self.scan(*options).status == 0 and self.pip("check").returncode == 0


def contents_of(directory):
    return {path: (path.lstat().st_mtime_ns, path.lstat().st_size) for path in directory.rglob("*")}


def changes_of(answer):
    return {row["package"]: row.get("to") for row in answer.data["changes"]}


@pytest.fixture
def project(request, lab, tool, pristine_venv):
    installer = getattr(request, "param", "uv")
    if installer == "uv":
        lab.tool(tool("uv"), "venv", "--no-cache", "--python", sys.executable, "venv")
    else:
        shutil.copytree(pristine_venv, lab / "venv", symlinks=True)
    made = Project(lab, installer)
    made.offer_torch("2.1", "old")
    made.offer_torch("2.2", "new")
    return made


@EACH_INSTALLER
def test_the_framework_stays_and_its_extension_moves_to_the_newest_that_fits(project):
    for version, symbol in (("1", "old"), ("2", "old"), ("3", "new"), ("4", "new")):
        project.offer_addon(version, symbol)
    project.offer_addon("5", "new", ["torch==2.2"])
    project.add("torch==2.1", "addon==4")
    assert "undefined symbol" in project.import_error("addon")
    assert "symcheck fix" in project.scan().errors[0]["fix"]
    answer = project.fix()
    assert answer.status == 0 and changes_of(answer) == {"addon": "2"} and len(answer.data["mends"]) == 1
    assert "addon 3" in answer.stderr and "addon 5" not in answer.stderr
    project.run(answer)
    assert not project.import_error("addon")
    assert project.fix().data["command"] is None


def test_a_release_that_another_package_forbids_is_not_offered(project):
    project.offer_addon("1", "old")
    project.offer_addon("2", "new")
    project.wheel("app", "1", {"app.py": "import addon"}, ["addon>=2"])
    project.add("torch==2.1", "addon==2", "app")
    answer = project.fix()
    assert (
        answer.status == 1
        and answer.data["command"] is None
        and "symcheck fix" not in answer.errors[0]["fix"]
    )


@EACH_INSTALLER
def test_one_command_reinstalls_adds_and_moves_and_leaves_the_rest(project):
    lab = project.lab
    project.offer_addon("1", "old")
    project.offer_addon("2", "old")
    project.offer_addon("1", "gone", name="other")
    project.offer_addon("2", "old", name="other")
    codec = lab.defining("built/libcodec.so.1", "decode")
    project.wheel("codec", "1", {"codec/libcodec.so.1": codec.read_bytes()})
    for name, runpath, requires in (("player", "$ORIGIN/codec", ["codec"]), ("viewer", "$ORIGIN", [])):
        library = codec if requires else lab.defining("built/libscreen.so.9", "decode")
        project.wheel(
            name,
            "1",
            {f"{name}.so": project.extension(name, "decode", libraries=[library], runpath=runpath)},
            requires,
        )
    project.add("torch==2.1", "addon==1", "other==1", "player", "viewer")
    (project.site / "addon/_C.so").unlink()
    answer = project.fix()
    assert changes_of(answer) == {"addon": "1", "other": "2", "codec": "1"}
    assert answer.status == 1 and [error["subject"] for error in answer.errors] == ["libscreen.so.9"]
    project.run(answer, "--exclude", "viewer*")
    assert not project.import_error("addon, other, player")


def test_a_package_that_has_overwritten_another_is_removed(project):
    for name, symbol in (("engine-gpu", "run"), ("engine", "walk")):
        project.wheel(
            name,
            "1",
            {"engine/libengine.so": project.lab.defining("built/libengine.so", symbol).read_bytes()},
        )
    built = project.extension(
        "app", "run", libraries=[project.lab.defining("built/libengine.so", "run")], runpath="$ORIGIN/engine"
    )
    project.wheel("app", "1", {"app.so": built}, ["engine-gpu"])
    project.add("app", "engine-gpu")
    project.add("engine")
    answer = project.fix()
    assert changes_of(answer) == {"engine": None, "engine-gpu": "1"}
    project.run(answer)
    assert not project.import_error("app")


@pytest.mark.parametrize("target", [ON_570, ("--arch", "H100", "--driver", "570,580")])
def test_the_driver_moves_the_framework_with_its_companions(project, target):
    lab = project.lab
    for version, vision, cuda, runtime in (
        ("2.10.0", "0.25.0", 12, "nvidia-cuda-runtime-cu12"),
        ("2.16.0", "0.29.2", 13, "nvidia-cuda-runtime"),
    ):
        cudart = lab.defining(f"built/libcudart.so.{cuda}", "cudaMalloc")
        project.wheel(
            runtime,
            f"{cuda}.0",
            {f"nvidia/lib/{cudart.name}": cudart.read_bytes(), "nvidia/lib/shared.txt": runtime},
        )
        extension = project.extension("_C", "cudaMalloc", libraries=[cudart], runpath="$ORIGIN/../nvidia/lib")
        project.offer_torch(
            version,
            "f",
            {"torch/__init__.py": "from . import _C", "torch/_C.so": extension},
            [f"{runtime}=={cuda}.0"],
        )
        project.offer_addon(vision, "f", [f"torch=={version}"], name="torchvision")
        project.offer_addon(str(cuda), "f", [f"torch=={version}"])
    project.add("torch==2.16.0", "torchvision==0.29.2", "addon==13", "nvidia-cuda-runtime")
    answer = project.fix(*target)
    assert changes_of(answer) == {
        "torch": "2.10.0",
        "torchvision": "0.25.0",
        "addon": "12",
        "nvidia-cuda-runtime-cu12": "12.0",
        "nvidia-cuda-runtime": None,
    }
    project.run(answer, *target)
    assert (
        not project.import_error("torch, torchvision, addon")
        and (project.site / "nvidia/lib/shared.txt").exists()
    )


def test_a_name_for_another_cuda_version(project):
    for cuda in (12, 13):
        cudart = project.lab.defining(f"built/libcudart.so.{cuda}", "cudaMalloc")
        extension = project.extension("_C", "cudaMalloc", libraries=[cudart])
        files = {
            "arrays/__init__.py": "from . import _C",
            "arrays/_C.so": extension,
            f"arrays/{cudart.name}": cudart.read_bytes(),
        }
        project.wheel(f"arrays-cuda{cuda}x", "1", files)
    project.add("arrays-cuda13x")
    assert "--arch sm_90 --driver 570" in project.scan(*ON_570).errors[0]["fix"]
    answer = project.fix(*ON_570)
    assert changes_of(answer) == {"arrays-cuda12x": "1", "arrays-cuda13x": None}
    project.run(answer, *ON_570)


def break_addon(project):
    project.offer_addon("1", "old")
    project.offer_addon("2", "new")
    project.add("torch==2.1", "addon==2")


@EACH_INSTALLER
def test_no_code_of_a_package_runs(project):
    lab, alarm = project.lab, f"import os; os.mkdir({str(project.lab / 'ran')!r})\n"
    break_addon(project)
    with tarfile.open(lab / "wheels/addon-3.tar.gz", "w:gz") as source:
        source.add(lab.write("addon-3/setup.py", alarm), "addon-3/setup.py")
    (project.site / "hook.pth").write_text(alarm)
    assert changes_of(project.fix()) == {"addon": "1"}
    for line in (
        "addon==3",
        "-e ./addon-3",
        "./addon-3",
        "addon @ file://" + str(lab / "addon-3"),
        "--no-binary :all:\naddon==3",
    ):
        lab.write("more.txt", line)
        assert lab.ask("scan", lab.write("requirements.txt", "-r more.txt")).status == 2
    assert not (lab / "ran").exists()


def use_index(project, port):
    url = f"http://127.0.0.1:{port}/simple"
    project.lab.write("uv.toml", f'index-url = "{url}"\n')
    project.lab.env |= {
        "PIP_NO_INDEX": "0",
        "PIP_INDEX_URL": url,
        "PIP_FIND_LINKS": "",
        "PIP_RETRIES": "1",
        "UV_HTTP_RETRIES": "0",
    }


@EACH_INSTALLER
def test_an_index_that_does_not_answer(project):
    break_addon(project)
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as closed:
        use_index(project, closed.server_port)
    answer = project.fix()
    assert answer.status == 1 and answer.cause("index-unreachable") and answer.data["command"] is None


@EACH_INSTALLER
def test_an_interrupt_leaves_nothing_behind(project):
    break_addon(project)
    before, lab = contents_of(project.prefix), project.lab
    with http.server.HTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as silent:
        use_index(project, silent.server_port)
        process = subprocess.Popen(
            [SYMCHECK, "fix", project.prefix, "--no-probe"], env=lab.env, stderr=subprocess.DEVNULL
        )
        silent.socket.settimeout(60)
        with silent.socket.accept()[0] as connection:
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == -signal.SIGTERM
            connection.settimeout(30)
            while connection.recv(4096):
                pass
    assert contents_of(project.prefix) == before and not list((lab / "tmp").iterdir())


@EACH_INSTALLER
def test_no_installer_and_no_room(project):
    break_addon(project)
    if project.installer == "pip":
        shutil.rmtree(next(project.site.glob("pip-*.dist-info")))
    assert project.fix(PATH="/nonexistent").cause("installer-absent")["subject"] == project.installer
    assert "TMPDIR" in project.fix(TMPDIR="/nonexistent").errors[0]["message"]


def test_from_python(project):
    break_addon(project)
    script = "import symcheck; print(symcheck.fix('venv', probe=False).data['command'])"
    assert "addon==1" in project.lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE)


@EACH_INSTALLER
def test_a_file_of_requirements_is_installed_and_scanned(project):
    lab = project.lab
    break_addon(project)
    if project.installer == "pip":
        (lab / "tools/uv").unlink()
        lab.write("tools/pip", f'#!/bin/sh\nexec {project.python} -m pip "$@"').chmod(0o755)
    scan = functools.partial(lab.ask, "scan", "requirements.txt", "--prefix", "venv")
    lab.write("requirements.txt", "torch==2.1  # see a/b\r\naddon==1\r\n".encode("utf-16"))
    assert scan().status == 0
    lab.write("requirements.txt", "torch==2.1\naddon==2\n")
    [error] = scan().errors
    assert error["package"] == "addon" and str(lab / "tmp") not in error["fix"]
    lab.write("requirements.txt", "addon==9\n")
    refused = scan()
    assert refused.status == 2 and "addon==9" in refused.errors[0]["message"]
    assert not list((lab / "tmp").iterdir())


@pytest.mark.parametrize("name", ["uv.lock", "pylock.toml"])
def test_a_lock_file(project, name):
    lab = project.lab
    break_addon(project)
    for version, status in (("1", 0), ("2", 1)):
        lab.write(
            "pyproject.toml",
            f'[project]\nname = "p"\nversion = "1"\ndependencies = ["torch==2.1", "addon=={version}"]',
        )
        lab.tool("uv", "export", "--python", sys.executable, "--no-emit-project", "-o", "pylock.toml")
        assert lab.ask("scan", name, "--prefix", "venv").status == status
        assert lab.ask("supports", name, "--prefix", "venv").status == status
    assert not (lab / ".venv").exists()


def conda_package(lab, channel, name, version, files, depends=()):
    index = {
        "name": name,
        "version": version,
        "build": "0",
        "build_number": 0,
        "depends": depends,
        "subdir": "linux-64",
    }
    path = channel / f"linux-64/{name}-{version}-0.tar.bz2"
    files = files | {"info/files": "\n".join(files).encode(), "info/index.json": json.dumps(index).encode()}
    with tarfile.open(path, "w:bz2") as archive:
        for member, data in files.items():
            info = tarfile.TarInfo(member)
            info.size, info.mode = len(data), 0o755
            archive.addfile(info, io.BytesIO(data))
    return {
        path.name: index
        | {"sha256": hashlib.sha256(path.read_bytes()).hexdigest(), "size": path.stat().st_size}
    }


def test_a_conda_environment(lab):
    micromamba = find_tool("micromamba") or pytest.skip("this machine has no micromamba")
    channel = lab.write("channel/noarch/repodata.json", '{"packages": {}}').parents[1]
    (channel / "linux-64").mkdir()
    packages, site = {}, "lib/python3.11/site-packages"
    python = lab.compile("built/python3", "int main() {}").read_bytes()
    packages |= conda_package(
        lab, channel, "interpreter", "1", {"bin/python3.11": python, f"{site}/README": b""}
    )
    for version, symbol in (("1", "old"), ("2", "new")):
        core = lab.defining("built/libcore.so", symbol)
        program = lab.compile(
            "built/tool", f"int main() {{ return {symbol}() - 1; }}", core, "-Wl,-rpath,$ORIGIN/../lib"
        )
        packages |= conda_package(lab, channel, "core", version, {"lib/libcore.so": core.read_bytes()})
        script = f"touch {lab / 'ran'}".encode()
        packages |= conda_package(
            lab,
            channel,
            "tool",
            version,
            {"bin/tool": program.read_bytes(), "bin/.tool-post-link.sh": script},
            ["core"],
        )
        packages |= conda_package(
            lab,
            channel,
            "pinning",
            version,
            {"bin/pinning": program.read_bytes()},
            [f"core >={version},<{version}.1.0a0"],
        )
    lab.write("channel/linux-64/repodata.json", json.dumps({"packages": packages}))
    lab.env |= {
        "PATH": f"{Path(micromamba).parent}:/usr/bin:/bin",
        "HOME": str(lab / "home"),
        "MAMBA_ROOT_PREFIX": str(lab / "root"),
        "MAMBA_CHANNEL_ALIAS": lab.directory.as_uri(),
    }
    lab.tool(
        micromamba,
        "create",
        "-y",
        "--always-copy",
        "-p",
        lab / "env",
        "--override-channels",
        "-c",
        channel.name,
        "interpreter",
        "core=2",
        "tool=1",
    )
    (lab / "ran").unlink()
    assert lab.run(lab / "env/bin/tool").returncode
    before = contents_of(lab / "env")
    answer = lab.ask("fix", "env", "--no-probe")
    assert changes_of(answer) == {"tool": "2"}, answer.stderr
    assert contents_of(lab / "env") == before and not (lab / "ran").exists()
    assert "symcheck-" not in "".join(path.read_text() for path in (lab / "home").rglob("environments.txt"))
    lab.tool("sh", "-c", answer.data["command"])
    lab.tool(lab / "env/bin/tool")
    lab.tool(micromamba, "remove", "-y", "--force", "-p", lab / "env", "core")
    lab.tool("sh", "-c", lab.ask("fix", "env", "--no-probe").data["command"])
    lab.tool(lab / "env/bin/tool")

    # micromamba cannot reinstall from a local channel, so tests/survey/fixes.py runs such a command.
    lab.write("env/lib/libcore.so", (lab / "env/lib/libcore.so").read_bytes()[:2000])
    assert "core==2" in lab.ask("scan", "env").errors[0]["fix"]
    assert changes_of(lab.ask("fix", "env", "--no-probe")) == {"core": "2"}

    install = [micromamba, "install", "-y", "-p", lab / "env", "--override-channels", "-c", channel.name]
    lab.tool(*install, "pinning=2")
    lab.tool(micromamba, "remove", "-y", "--force", "-p", lab / "env", "core", "tool")
    lab.tool(*install, "--no-deps", "core=1")
    assert lab.run(lab / "env/bin/pinning").returncode
    assert "core>=2" in lab.ask("scan", "env").errors[0]["text"]
    answer = lab.ask("fix", "env", "--no-probe")
    assert changes_of(answer) == {"core": "2"}
    lab.tool("sh", "-c", answer.data["command"])
    lab.tool(lab / "env/bin/pinning")


def test_a_missing_requirement_is_installed_within_all_bounds(project):
    codec = project.lab.defining("built/libcodec.so.1", "decode")
    for version in "123":
        project.wheel("codec", version, {"codec/libcodec.so.1": codec.read_bytes()})
    player = project.extension("player", "decode", libraries=[codec], runpath="$ORIGIN/codec")
    project.add(
        project.wheel("player", "1", {"player.so": player}, ["codec>=1"]),
        project.wheel("old", "1", {"old.py": ""}, ["codec<3"]),
    )
    assert changes_of(project.fix()) == {"codec": "2"}
    project.lab.tool("sh", "-c", project.scan().errors[0]["fix"])
    assert not project.import_error("player") and project.pip("check").returncode == 0


def test_a_pin_that_is_broken_is_restored_and_not_passed(project):
    for version, symbol in (("12.1", "early"), ("12.4", "join_up"), ("12.9", "join_up")):
        library = project.lab.defining("built/liblink.so", symbol)
        project.wheel("nvidia-link", version, {"nvidia/liblink.so": library.read_bytes()})
    project.wheel(
        "user",
        "1",
        {"user.so": project.extension("user", "join_up", libraries=[library], runpath="$ORIGIN/nvidia")},
        ["nvidia-link"],
    )
    project.wheel("app", "1", {"app.py": "import user"}, ["user", "nvidia-link==12.4"])
    project.add("app", "user", "nvidia-link==12.1")
    assert changes_of(project.fix()) == {"nvidia-link": "12.4"}


@EACH_INSTALLER
def test_an_extra_of_what_is_installed_brings_the_parts_that_fit(project):
    for version in ("0.6.0", "0.7.0"):
        project.wheel("jaxlib", version, {"jaxlib/__init__.py": ""})
        project.wheel("jax-cuda12-pjrt", version, {"pjrt.py": ""})
        project.wheel("jax-cuda12-plugin", version, {"plugin.py": ""}, [f"jax-cuda12-pjrt=={version}"])
        requires = [f"jaxlib=={version}", f'jax-cuda12-plugin=={version}; extra == "cuda12"']
        project.wheel("jax", version, {"jax/__init__.py": ""}, requires)
    project.add("jax", "jaxlib", "jax-cuda12-plugin==0.6.0", "jax-cuda12-pjrt==0.6.0")
    answer = project.fix()
    assert changes_of(answer) == {"jax-cuda12-plugin": "0.7.0", "jax-cuda12-pjrt": "0.7.0"}
    project.lab.tool("sh", "-c", answer.data["command"])
    assert "package-mismatch" not in project.scan().codes() and project.pip("check").returncode == 0


def test_a_wheel_whose_library_the_system_has_in_an_older_release(project):
    lab = project.lab
    lab.defining("system/libnccl.so.2", "ncclInit")
    library = lab.defining("built/libnccl.so.2", "ncclInit", "ncclGrow")
    project.wheel("nvidia-nccl", "2", {"nvidia/libnccl.so.2": library.read_bytes()})
    user = project.extension(
        "user", "ncclGrow", libraries=[library], runpath=f"$ORIGIN/nvidia:{lab / 'system'}"
    )
    project.add(project.wheel("user", "1", {"user.so": user}, ["nvidia-nccl"]))
    assert "ncclGrow" in project.import_error("user")
    lab.tool("sh", "-c", project.scan().errors[0]["fix"])
    assert not project.import_error("user")


def test_of_two_builds_of_a_project_the_fuller_one_stays(project):
    for name, more in (("vision", []), ("vision-contrib", ["extra"])):
        library = project.lab.defining("built/libcv.so", "plain", *more)
        project.wheel(name, "1", {"cv/__init__.py": "", "cv/libcv.so": library.read_bytes()})
    project.add("vision-contrib")
    project.add("vision", project.wheel("app", "1", {"app.py": "import cv"}, ["vision"]))
    answer = project.fix()
    assert changes_of(answer) == {"vision-contrib": "1"}
    project.run(answer)


def test_no_pre_release_is_offered(project):
    project.offer_addon("1", "gone", name="other")
    project.wheel("other", "2b1", {"other/__init__.py": ""})
    project.add("other==1")
    assert project.fix().data["command"] is None


def test_an_environment_without_pip(lab, venv):
    venv.install(venv.wheel("ops", "1", {"ops.so": venv.extension("ops")}))
    for path in (venv.site / "ops.so", *venv.site.glob("pip*")):
        lab.tool("rm", "-r", path)
    path = f"{Path(sys.executable).parent}:{lab.env['PATH']}"
    lab.tool("sh", "-c", venv.scan().errors[0]["fix"], PATH=path)
    assert not venv.import_error("ops")
