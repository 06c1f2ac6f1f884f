"""The symcheck commands in the README and the docs, run as they are printed."""

import re
import sys

import pytest
from archives import docker_archive, tar_of
from lab import BUILD, MODULE, ROOT, RUNTIME, SYMCHECK

# These need a registry, a cluster or a package index, and have tests of their own.
ELSEWHERE = re.compile(
    r"docker://|\bssh |symcheck fix|--requirements|requirements\.txt|uv\.lock|pylock\.toml"
)
# What stands in for the tools that only feed a command.
FEEDERS = "docker() { cat image.tar; }; kubectl() { cat job.log; }"


def commands_of(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)
    lines = [line for block in blocks for line in block.splitlines()]
    return [line for line in lines if re.search(r"(^|\| )symcheck ", line) and not ELSEWHERE.search(line)]


PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if commands_of(page)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page(lab, tool, page):
    lab.install_dsl(prefix=".venv")
    lab.link("bin/python", sys.executable)
    lab.env |= {"VIRTUAL_ENV": str(lab / ".venv"), "PATH": f"{lab / 'bin'}:{BUILD}:{lab.env['PATH']}"}
    lab.env["LD_LIBRARY_PATH"] = str(lab.driver())
    lab.copy(MODULE, "add_one.o")
    lab.copy(RUNTIME, "runtime/libx.so")
    for name in ("job.log", "slurm-4242.out", "logs/rank0.log", "logs/rank1.log", "train.py", "build.py"):
        lab.write(name, "# all is well\n")
    lab.write("policy.json", '{"policy": 1, "accept": []}')
    lab.write("nodes.csv", "name, driver_version\nNVIDIA H200, 580.95.05\n")
    files = {
        "lib/libx.so": lab.defining("root/lib/libx.so", "f", flags=["-nostdlib"]),
        "app/kernel.o": lab.defining("kernel.o", "f"),
    }
    for name in ("image.tar", "app.tar", "main.tar", "branch.tar"):
        lab.write(
            name, docker_archive([tar_of({name: path.read_bytes() for name, path in files.items()})], [])
        )
    lab.write("root/etc/environment", "")
    lab.tool(tool("mksquashfs"), "root", "app.sqsh", "-quiet")
    for name in ("snapshots/a.json", "snapshots/b.json", "fleet/a.json", "gpu07.json"):
        lab.tool(SYMCHECK, "snapshot", "-o", lab.write(name, ""))
    for command in commands_of(page):
        process = lab.run("bash", "-c", f"{FEEDERS}\n{command}")
        assert process.returncode == 0, (command, process.stdout, process.stderr)


def test_each_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ], (page.name, anchor)
