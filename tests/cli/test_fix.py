"""symcheck fix and files of requirements, with each real installer on a local index of small packages."""

import functools
import hashlib
import http.server
import io
import json
import platform
import signal
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from lab import PYTHON_PACKAGE, SYMCHECK, find_tool
from projects import changes_of, contents_of

ON_570 = ("--arch", "H100", "--driver", "570")
# pip takes ten times as long, so it is left to the tests of what differs by installer.
EACH_INSTALLER = pytest.mark.parametrize("project", ["uv", "pip"], indirect=True)


@EACH_INSTALLER
def test_the_framework_stays_and_its_extension_moves_to_the_nearest_that_fits(project):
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


@EACH_INSTALLER
def test_no_code_of_a_package_runs(project):
    lab, alarm = project.lab, f"import os; os.mkdir({str(project.lab / 'ran')!r})\n"
    project.break_addon()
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
        "--no-binary addon\naddon==3",
        "--only-binary :none:\naddon==3",
    ):
        lab.write("more.txt", line)
        answer = lab.ask("scan", lab.write("requirements.txt", "-r more.txt"))
        assert answer.status == 2 and "cannot be installed" in answer.errors[0]["message"]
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
    project.break_addon()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        use_index(project, deaf.getsockname()[1])
        answer = project.fix()
    assert answer.status == 1 and answer.cause("index-unreachable") and answer.data["command"] is None


@EACH_INSTALLER
def test_an_interrupt_leaves_nothing_behind(project):
    project.break_addon()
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
    project.break_addon()
    assert project.fix(PATH="/nonexistent").cause("installer-absent")["subject"] == "uv"
    assert "TMPDIR" in project.fix(TMPDIR=project.lab / "absent").errors[0]["message"]


def test_from_python(project):
    project.break_addon()
    script = "import symcheck; print(symcheck.fix('venv', probe=False).data['command'])"
    assert "addon==1" in project.lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE)


def test_a_file_of_requirements_is_installed_and_scanned(project):
    lab = project.lab
    project.break_addon()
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
    project.break_addon()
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
    lab.write("home/.condarc", "channels: [empty]")
    lab.write("empty/noarch/repodata.json", "{}")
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
        "-f",
        lab.write(
            "env.yml", f'channels: ["{channel.as_uri()}"]\ndependencies: [interpreter, core=2, tool=1]'
        ),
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

    lab.write("env/lib/libcore.so", (lab / "env/lib/libcore.so").read_bytes()[:2000])
    assert "core==2" in lab.ask("scan", "env").errors[0]["fix"]
    answer = lab.ask("fix", "env", "--no-probe")
    assert changes_of(answer) == {"core": "2"}
    lab.tool("sh", "-c", answer.data["command"])
    lab.tool(lab / "env/bin/tool")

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
    assert project.is_mended_by(project.scan().errors[0], "player") and project.pip("check").returncode == 0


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
    for name, more in (("opencv-python", []), ("opencv-contrib-python", ["extra"])):
        library = project.lab.defining("built/libcv.so", "plain", *more)
        project.wheel(name, "1", {"cv/__init__.py": "", "cv/libcv.so": library.read_bytes()})
    project.add("opencv-contrib-python")
    project.add("opencv-python", project.wheel("app", "1", {"app.py": "import cv"}, ["opencv-python"]))
    answer = project.fix()
    assert changes_of(answer) == {"opencv-contrib-python": "1"}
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


def test_a_far_boundary_takes_few_downloads(project):
    project.offer_releases(70, 37)
    with project.served() as (_, asked):
        assert changes_of(project.fix()) == {"addon": "37"}
    assert len({path for path in asked if path.endswith(".whl")}) <= 12


def test_of_later_releases_the_nearest_is_taken(project):
    for version, symbol in (("1", "gone"), ("2", "gone"), ("3", "old"), ("4", "old"), ("5", "new")):
        project.offer_addon(version, symbol)
    project.add("torch==2.1", "addon==1")
    assert changes_of(project.fix()) == {"addon": "3"}


def test_a_floor_is_met_by_the_nearest_release(project):
    for version, symbol in (("1", "early"), ("2", "decode"), ("3", "decode")):
        codec = project.lab.defining("built/libcodec.so.1", symbol)
        project.wheel("codec", version, {"codec/libcodec.so.1": codec.read_bytes()})
    player = project.extension("player", "decode", libraries=[codec], runpath="$ORIGIN/codec")
    project.add(project.wheel("player", "1", {"player.so": player}, ["codec>=2"]), "codec==1")
    assert project.scan().errors[0]["fix"].startswith("symcheck fix")
    assert changes_of(project.fix()) == {"codec": "2"}


def test_a_build_for_another_cuda_brings_its_extras(project):
    for version, cuda in (("1", 12), ("2", 13)):
        cudart = project.lab.defining(f"built/libcudart.so.{cuda}", "cudaMalloc")
        wheel = "nvidia-cuda-runtime" + "-cu12" * (cuda == 12)
        project.wheel(wheel, f"{cuda}.0", {f"nvidia/cu{cuda}/lib/{cudart.name}": cudart.read_bytes()})
        runpath = f"$ORIGIN/nvidia/cu{cuda}/lib"
        built = project.extension("engine", "cudaMalloc", libraries=[cudart], runpath=runpath)
        project.wheel("engine", version, {"engine.so": built}, [f'{wheel}; extra == "cuda"'])
    project.add("engine==2")
    project.lab.env["LD_LIBRARY_PATH"] = str(project.lab.link("system/libcudart.so.13", cudart).parent)
    answer = project.fix(*ON_570)
    assert "engine[cuda]==1" in answer.data["command"]
    project.run(answer, *ON_570)
    assert not project.import_error("engine")


def test_an_extra_for_another_cuda_version(project):
    for cuda, wheel in ((12, "nvidia-cuda-runtime-cu12"), (13, "nvidia-cuda-runtime")):
        cudart = project.lab.defining(f"built/libcudart.so.{cuda}", "cudaMalloc")
        built = project.extension("ops", "cudaMalloc", libraries=[cudart])
        project.wheel(wheel, f"{cuda}.0", {"ops.so": built, cudart.name: cudart.read_bytes()})
    extras = ['nvidia-cuda-runtime-cu12; extra == "cu12"', 'nvidia-cuda-runtime; extra == "cu13"']
    project.add(project.wheel("jit", "1", {"jit.py": "import ops"}, extras), "nvidia-cuda-runtime")
    answer = project.fix(*ON_570)
    assert changes_of(answer) == {"nvidia-cuda-runtime": None, "nvidia-cuda-runtime-cu12": "12.0"}
    project.run(answer, *ON_570)


def test_a_release_that_loses_a_module_is_passed_over(project):
    core = project.lab.defining("built/libcore.so", "old", "new")
    lost = project.lab.defining("built/liblost.so.1", "old")
    for version, symbol, library in (("1", "old", core), ("2", "old", lost), ("3", "new", core)):
        files = {
            f"addon/{name}.so": project.extension(name, need, libraries=[of], runpath="$ORIGIN/../torch/lib")
            for name, need, of in (("_C", symbol, core), ("_more", "old", library))
        }
        source = "from . import _C\ndef more():\n    from . import _more\n"
        project.wheel("addon", version, files | {"addon/__init__.py": source}, ["torch"])
    project.add("torch==2.1", "addon==3")
    assert changes_of(project.fix()) == {"addon": "1"}


@pytest.mark.parametrize("options", [["--strict"], ["--fail-on", "unresolved-symbol"]])
def test_a_warning_is_mended_on_request_and_never_called_a_pass(project, options):
    for version, needs in (("1", []), ("2", ["gone"])):
        files = {
            "addon/__init__.py": "from . import _C\ndef more():\n    from . import _more\n",
            "addon/_C.so": project.extension("_C"),
            "addon/_more.so": project.extension("_more", *needs),
        }
        project.wheel("addon", version, files)
    project.add("torch==2.1", "addon==2")
    plain = project.fix()
    assert plain.codes("warning") == {"unresolved-symbol"} and "passes" not in plain.data["summary"]
    assert changes_of(project.fix("--no-probe", *options)) == {"addon": "1"}


def test_the_change_as_constraints(project):
    project.break_addon()
    words = ["fix", "venv", "--no-probe", "--format", "constraints", "-o", "constraints.txt"]
    project.lab.tool(SYMCHECK, *words)
    assert project.pip("install", "-c", "constraints.txt", "addon").returncode == 0
    assert not project.import_error("addon")


@pytest.mark.parametrize(
    "table",
    ['dependencies = ["torch==2.1", "addon==2"]', '[dependency-groups]\ndev = ["torch==2.1", "addon>=2"]'],
)
def test_in_a_uv_project_the_command_changes_the_lock(project, table):
    lab = project.lab
    project.break_addon()
    lab.write("app/pyproject.toml", f'[project]\nname = "app"\nversion = "1"\n{table}\n')
    run = ["uv", "run", "--project", "app", "--python", sys.executable, "python", "-c", "import addon"]
    assert "undefined symbol" in lab.run(*run).stderr
    lab.tool("sh", "-c", lab.ask("fix", "app/.venv", "--no-probe").data["command"])
    lab.tool(*run[:2], "--locked", *run[2:])


def test_a_projects_other_requirements_stand(project):
    lab = project.lab
    for version, symbol in (("1", "old"), ("2", "new")):
        library = lab.defining("built/libcodec.so", symbol)
        project.wheel("codec", version, {"codec/libcodec.so": library.read_bytes()})
    built = project.extension("player", "old", libraries=[library], runpath="$ORIGIN/codec")
    project.wheel("player", "1", {"player.so": built}, ["codec"])
    for wanted, changes in (("codec", {"codec": "1"}), ("codec>=2", {})):
        lab.write(
            "app/pyproject.toml",
            f'[project]\nname = "a"\nversion = "1"\ndependencies = ["player", "{wanted}"]',
        )
        lab.tool("uv", "sync", "--project", "app", "--python", sys.executable)
        assert changes_of(lab.ask("fix", "app/.venv", "--no-probe")) == changes


def test_all_parts_of_a_lock_are_checked_or_named(project):
    lab = project.lab
    project.break_addon()
    start = '[project]\nname = "app"\nversion = "1"\ndependencies = ["torch==2.1"]\n'
    lab.write("server/pyproject.toml", '[project]\nname = "s"\nversion = "1"\ndependencies = ["addon==2"]')
    extras = '[project.optional-dependencies]\ngpu = ["addon==2"]\n'

    def scan(more, *options):
        lab.write("pyproject.toml", start + more)
        lab.tool("uv", "lock", "--python", sys.executable)
        return lab.ask("scan", "uv.lock", *options)

    assert scan('[dependency-groups]\ngpu = ["addon==2"]').status == 1
    assert scan('[tool.uv.workspace]\nmembers = ["server"]').status == 1
    assert scan(extras).status == 1
    assert (
        scan(
            '[project.optional-dependencies]\na = []\n[dependency-groups]\ndev = ["addon==2"]', "--extra", "a"
        ).status
        == 1
    )
    assert not scan('[dependency-groups]\ndev = ["Addon >=1, <2"]').codes("warning")
    lab.write("pyproject.toml", start + '[dependency-groups]\ndev = ["addon==2"]')
    assert lab.run("uv", "lock", "--check", "--python", sys.executable).returncode
    assert lab.ask("scan", "uv.lock").cause("lock-out-of-date")["severity"] == "warning"
    extras += 'cpu = ["addon==1"]\n[tool.uv]\nconflicts = [[{extra = "gpu"}, {extra = "cpu"}]]\n'
    left_out = [each for each in scan(extras).findings if each["cause_id"] == "extras-not-installed"]
    assert {(each["severity"], each["option"]) for each in left_out} == {
        ("warning", "--extra gpu"),
        ("warning", "--extra cpu"),
    }
    assert [scan(extras, "--extra", name).status for name in ("cpu", "gpu", "typo")] == [0, 1, 2]


@pytest.mark.parametrize(("kind", "key"), [("extra", "extras"), ("group", "dependency-groups")])
def test_the_parts_of_a_pylock(project, kind, key):
    lab = project.lab
    project.break_addon()
    text = f'lock-version = "1.0"\ncreated-by = "hand"\n{key} = ["gpu", "docs"]\n'
    for name, version, marker in (("torch", "2.1", "os_name != ''"), ("addon", "2", f"'gpu' in {key}")):
        wheel = f"wheels/{name}-{version}-py3-none-any.whl"
        digest = hashlib.sha256((lab / wheel).read_bytes()).hexdigest()
        text += (
            f'[[packages]]\nname = "{name}"\nversion = "{version}"\nmarker = "{marker.replace("-", "_")}"\n'
        )
        text += f'wheels = [{{path = "{wheel}", hashes = {{sha256 = "{digest}"}}}}]\n'
    lab.write("pylock.toml", text)
    assert lab.ask("scan", "pylock.toml").status == 1
    assert lab.ask("scan", "pylock.toml", f"--{kind}", "docs").status == 0


@pytest.mark.parametrize("name", ["poetry.lock", "pixi.lock", "environment.yml"])
def test_another_tools_lock_is_refused_with_the_way_on(lab, name):
    answer = lab.ask("scan", lab.write(name, "x"))
    assert answer.status == 2 and "# and check" in answer.errors[0]["fix"]


def test_the_platform_chooses_the_wheels(project):
    lab = project.lab
    other = "arm64" if platform.machine() == "x86_64" else "amd64"
    project.break_addon()
    lab.write("requirements.txt", f"torch==2.1\naddon==2; platform_machine == '{platform.machine()}'")
    assert lab.ask("scan", "requirements.txt").errors[0]["package"] == "addon"
    assert "addon" not in repr(lab.ask("scan", "requirements.txt", "--platform", f"linux/{other}"))


def test_a_reinstall_says_what_it_takes(project):
    project.offer_addon("1+cu128", "old")
    project.add("torch==2.1", "addon")
    (project.site / "addon/_C.so").unlink()
    assert "--index-url" in project.scan().errors[0]["fix"]
    wheel = (project.lab / "wheels/addon-1+cu128-py3-none-any.whl").rename(
        project.lab / "addon-1+cu128-py3-none-any.whl"
    )
    project.pip("install", "--reinstall", "--no-deps", wheel)
    (project.site / "addon/_C.so").unlink()
    assert project.is_mended_by(project.scan().errors[0], "addon")


def test_with_trials_a_release_must_really_import(project):
    project.offer_addon("1", "old")
    project.wheel("addon", "2", {"addon/__init__.py": "raise RuntimeError('for another torch')"}, ["torch"])
    project.offer_addon("3", "new")
    project.add("torch==2.1", "addon==3")
    assert changes_of(project.fix()) == {"addon": "2"}
    answer = project.fix("--no-probe", "--try")
    assert changes_of(answer) == {"addon": "1"} and all(trial["ok"] for trial in answer.data["trials"])
    (project.lab / "wheels/addon-1-py3-none-any.whl").unlink()
    assert project.fix("--no-probe", "--try").data["command"] is None
