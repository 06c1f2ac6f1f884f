"""`fix` and a scan of requirements write nothing, run no package's code, and give nothing away."""

import json
import re
import signal
import socket
import subprocess
import sys
import tarfile

import pytest
from lab import IS_THOROUGH, SYMCHECK
from projects import changes_of, contents_of


def listed_settings(lab):
    """Each (place, name) that the help of uv and of pip lists, and a test of whether one takes no value."""
    of_uv = "".join(lab.tool("uv", "help", *each.split()) for each in ("pip install", "pip compile", "sync"))
    of_pip = lab.tool(sys.executable, "-m", "pip", "install", "--help")
    uv_keys, pip_keys = (
        sorted(set(re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)", text))) for text in (of_uv, of_pip)
    )
    variables = set(re.findall(r"\b(?:UV|PYTHON|VIRTUAL)_?[A-Z_]+", of_uv)) | {"PYTHONPATH", "PYTHONHOME"}
    variables |= {f"PIP_{key.upper().replace('-', '_')}" for key in pip_keys}
    assert {"target", "prefix"} <= {*uv_keys} & {*pip_keys} and "UV_COMPILE_BYTECODE" in variables
    flags = set(re.findall(r"(?m)^ +(?:-\w, )?--([\w-]+)(?![\w-]| <)", of_uv + of_pip))
    settings = [
        *(("variable", name) for name in sorted(variables)),
        *((place, key) for place in ("uv.toml", "uv.toml [pip]") for key in uv_keys),
        *(("pip.conf", key) for key in pip_keys),
    ]
    return settings, lambda name: re.sub("^(uv|pip)-", "", name.lower().replace("_", "-")) in flags


@pytest.mark.parametrize("project", ["uv", "pip"], indirect=True)
def test_no_setting_of_an_installer_does_harm(project):
    lab, alarm = project.lab, f"import os; os.mkdir({str(project.lab / 'ran')!r})\n"
    project.break_addon()
    with tarfile.open(lab / "wheels/addon-3.tar.gz", "w:gz") as source:
        source.add(lab.write("addon-3/setup.py", alarm), "addon-3/setup.py")
    lab.write("requirements.txt", "torch==2.1\naddon>=2\n")
    (settings, is_flag), uv_toml = listed_settings(lab), (lab / "uv.toml").read_text()
    (project.site / "hook.pth").write_text(alarm)
    lab.env |= {"UV_OFFLINE": "1", "PIP_CONFIG_FILE": str(lab / "pip.conf"), "HOME": str(lab / "home")}
    lab.env |= {"VIRTUAL_ENV": str(project.prefix), "PATH": f"{project.prefix / 'bin'}:{lab.env['PATH']}"}

    def statuses(chosen, value):
        given = {place: [] for place, _ in settings}
        for place, name in chosen:
            is_cache = name.lower().replace("_", "-").endswith("cache-dir")
            given[place].append((name, str(lab / "cache") if is_cache else value))
        top, below = (
            "".join(f"{name} = {json.dumps(each)}\n" for name, each in given[place])
            for place in ("uv.toml", "uv.toml [pip]")
        )
        kept = "".join(line for line in uv_toml.splitlines(True) if f"\n{line.split()[0]} " not in f"\n{top}")
        lab.write("uv.toml", f"{kept}{top}[pip]\n{below}")
        lab.write(
            "pip.conf", "[global]\n" + "".join(f"{name} = {each}\n" for name, each in given["pip.conf"])
        )
        variables = {
            name: str(each).lower() if each is True else str(each) for name, each in given["variable"]
        }
        before = outside_the_cache(lab)
        scan, fix = (
            lab.ask("scan", "requirements.txt", **variables),
            lab.ask("fix", "venv", "--no-probe", **variables),
        )
        assert outside_the_cache(lab) == before, (chosen, value)
        assert scan.status and changes_of(fix) == ({} if fix.status else {"addon": "1"}), (chosen, value)
        return scan.status, fix.status

    # These are passed on, and stop the installer where their value is nonsense.
    passed = re.compile(
        r"index|find.links|constraint|cert|tls|proxy|host|cache|offline|keyring|newer|backend|config.file|no.config"
    )
    others = [each for each in settings if not passed.search(each[1].lower())]
    for value in (str(project.prefix), True, ["addon"]):
        assert statuses(others, value) == (1, 0)
    statuses(settings, str(project.prefix))
    for place, name in settings if IS_THOROUGH else []:
        if (place == "pip.conf" or name.startswith("PIP_")) == (project.installer == "pip"):
            statuses([(place, name)], True if is_flag(name) else str(project.prefix))


def outside_the_cache(lab):
    found = contents_of(lab.directory)
    return {
        path: state
        for path, state in found.items()
        if path != lab / "tmp" and not path.is_relative_to(lab / "cache")
    }


def test_an_install_that_leaves_the_scratch_directory_empty_is_no_pass(project):
    lab = project.lab
    lab.write("tools/uv", "#!/bin/sh\necho ' + addon==2' >&2\n").chmod(0o755)
    answer = lab.ask("scan", lab.write("requirements.txt", "addon"))
    assert answer.status == 2 and "does not hold" in answer.errors[0]["message"]


def test_only_a_file_that_is_said_to_hold_requirements_reaches_the_index(project):
    lab = project.lab
    project.break_addon()
    with project.served() as (_, asked):
        assert lab.ask("scan", lab.write("token.txt", "torch==2.1\naddon==2")).status == 2 and not asked
        assert lab.ask("scan", "--requirements", "token.txt").status == 1
        assert lab.ask("scan", lab.write("requirements/gpu.txt", '-r "../token.txt"')).status == 1


@pytest.mark.parametrize(
    "line",
    [
        "-r http://me:SECRET@{}/base.txt",
        "lib @ http://{}/lib-1-py3-none-any.whl?token=${{TOKEN}}",
        "lib @ http://{}/t/SECRET/lib-1-py3-none-any.whl",
        "lib @ git+http://me:SECRET@{}/team/lib.git",
        "--index-url http://SECRET@{}/simple\nlib",
    ],
)
def test_no_credential_is_shown(project, line):
    with project.served() as (address, asked):
        answer = project.lab.ask(
            "scan", project.lab.write("requirements.txt", line.format(address)), TOKEN="SECRET"
        )
    assert answer.status == 2 and asked and "SECRET" not in json.dumps(answer.data) + answer.stderr


@pytest.mark.parametrize("origin", ["file", "other index", "other index, same version"])
def test_a_package_from_elsewhere_is_not_replaced_by_its_namesake(project, origin):
    lab = project.lab
    project.offer_addon("1", "new")
    own = lab.write("own/addon-1-py3-none-any.whl", (lab / "wheels/addon-1-py3-none-any.whl").read_bytes())
    project.add("torch==2.1", own if origin == "file" else "addon==1")
    (lab / "wheels" / own.name).unlink()
    if origin == "other index, same version":
        project.wheel("addon", "1", {"addon/__init__.py": ""})
        (project.site / "addon/_C.so").unlink()
    project.wheel("addon", "2", {"addon/__init__.py": ""})
    answer = project.fix()
    assert answer.data["command"] is None and answer.cause("release-not-tried")["subject"] == "addon"


@pytest.mark.parametrize(
    ("project", "name", "text"),
    [
        (
            "pip",
            "home/.config/pip/pip.conf",
            "[global]\r\nindex_url:\r\n  URL\r\n[download]\r\nindex-url = /x",
        ),
        (
            "uv",
            "pyproject.toml",
            "\ufeffx = '''a''''\n[[tool.uv.index]] # ours\nname = 'ours'\nurl = 'URL'\ndefault = true",
        ),
        ("uv", "home/.config/uv/uv.toml", 'pip = {index-url = """URL"""}'),
    ],
    indirect=["project"],
)
def test_the_users_index_is_the_one_that_is_asked(project, name, text):
    lab = project.lab
    project.break_addon()
    with project.served() as (address, asked):
        (lab / "uv.toml").unlink()
        for variable in ("UV_CONFIG_FILE", "PIP_NO_INDEX", "PIP_FIND_LINKS"):
            del lab.env[variable]
        lab.write(name, text.replace("URL", f"http://{address}/simple"))
        # Any other index would be asked through this proxy, which serves none.
        answer = project.fix(HOME=lab / "home", HTTPS_PROXY=f"http://{address}")
    assert changes_of(answer) == {"addon": "1"} and "/simple/addon/" in asked


def test_the_users_constraints_hold_and_the_refusal_is_shown(project):
    project.break_addon()
    assert project.fix(UV_CONSTRAINT=project.lab.write("constraints.txt", "addon>1")).status == 1
    assert "absent.txt" in project.fix(UV_CONSTRAINT="absent.txt").cause("index-unreachable")["cause"]


def test_the_next_run_removes_what_a_killed_one_has_left(project):
    lab = project.lab
    project.break_addon()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        index = {
            "UV_CONFIG_FILE": "/dev/null",
            "UV_DEFAULT_INDEX": f"http://127.0.0.1:{silent.getsockname()[1]}",
        }
        process = subprocess.Popen(
            [SYMCHECK, "fix", project.prefix, "--no-probe"], env=lab.env | index | {"UV_HTTP_RETRIES": "0"}
        )
        silent.settimeout(60)
        with silent.accept()[0]:
            [running] = (lab / "tmp").iterdir()
            assert lab.ask("fix", "venv", "--no-probe").status == 0 and running.exists()
            process.send_signal(signal.SIGKILL)
            process.wait()
    assert project.fix().status == 0
