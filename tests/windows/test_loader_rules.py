"""Windows's loader, with Wine's as the judge."""

import os
import random

import pytest
import wine
from dlls import GCC, dll, on_z, opener
from lab import Lab

GRAPHS = int(os.environ.get("SYMCHECK_DLL_GRAPHS", "60"))
LAST = 4
FOLDERS = ("top/own", "top", "added", "path", "work")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    """For each of d0.dll to d4.dll, builds that import from later ones in various ways."""
    lab, rng, builds = Lab(tmp_path_factory.mktemp("pool")), random.Random(1), {}
    for number in range(LAST + 1):
        builds[number] = []
        for variant in range(12):
            later = range(number + 1, LAST + 1)
            imports = {
                rng.choice([f"d{each}.dll", f"D{each}.DLL"]): [
                    f"f{each}" + rng.choice(["", "", " @7 NONAME"])
                ]
                for each in later
                if rng.random() < 0.5
            }
            own = f"f{number} @7"
            if variant == 0:
                own = f"other{number} @8"
            elif variant < 3 and later:
                target = rng.choice(later)
                own = f"f{number}=d{target}.f{target} @7"
            builds[number].append(dll(lab, f"{variant}/d{number}.dll", [own], imports).read_bytes())
    return builds, opener(lab, "python.exe")


@pytest.mark.parametrize("seed", range(GRAPHS))
def test_a_random_graph(lab, pool, seed):
    rng, (builds, program) = random.Random(seed), pool
    lab.copy(program, "top/python.exe")
    root = lab.write("top/own/d0.dll", rng.choice(builds[0]))
    for folder in FOLDERS:
        (lab / folder).mkdir(exist_ok=True)
        for number in range(1, LAST + 1):
            if rng.random() < 0.55:
                name = rng.choice([f"d{number}.dll", f"D{number}.Dll"])
                lab.write(f"{folder}/{name}", rng.choice(builds[number]))
    real, works = wine.loads(
        lab / "top/python.exe", on_z(root), on_z(lab / "added"), cwd=lab / "work", WINEPATH=on_z(lab / "path")
    )
    lab.directory /= "work"
    answer = lab.ask("check", root, "-L", lab / "../added", PATH=lab / "../path")
    assert (answer.status == 0) == works, (answer, real.stderr[-1500:])
    holders = {line[:2]: line[5:].replace("\\", "/").lower() for line in real.stdout.splitlines()}
    for name, provider in answer.providers.items() if works else ():
        chosen = os.path.realpath(provider).lower()
        assert chosen == holders[name] if name in holders else chosen in holders.values()


def load(lab, name):
    return wine.loads(opener(lab, "top/python.exe"), on_z(lab / name))[1]


def test_a_missing_dll_is_named_with_a_copy_on_path(lab):
    dll(lab, "top/own/m.dll", imports={"d1.dll": ["f1"]})
    dll(lab, "top/own/d1.dll", ["f1"], {"d2.dll": ["f2"]})
    dll(lab, "tools/d2.dll", ["f2"])
    assert not load(lab, "top/own/m.dll")
    said = lab.ask("check", "top/own/m.dll", PATH=lab / "tools").said("dependency-not-found")
    assert "d1.dll" in said and "tools/d2.dll" in said and "LD_LIBRARY_PATH" not in said


def test_a_missing_export_is_named(lab):
    dll(lab, "top/own/m.dll", imports={"d1.dll": ["f1", "newer"]})
    dll(lab, "top/own/d1.dll", ["f1"])
    assert not load(lab, "top/own/m.dll")
    assert "newer" in lab.ask("check", "top/own/m.dll").said("unresolved-symbol")


@pytest.mark.parametrize("damage", ["32-bit", "cut", "empty"])
def test_a_dll_that_cannot_be_used(lab, damage):
    dll(lab, "top/own/m.dll", imports={"d1.dll": ["f1"]})
    whole = dll(lab, "top/own/d1.dll", ["f1"]).read_bytes()
    other_machine = whole.replace(b"PE\0\0\x64\x86", b"PE\0\0\x4c\x01")
    lab.write("top/own/d1.dll", {"32-bit": other_machine, "cut": whole[:1100], "empty": b""}[damage])
    assert not load(lab, "top/own/m.dll")
    answer = lab.ask("check", "top/own/m.dll")
    assert answer.status == 1 and "d1.dll" in str(answer.errors)


def test_a_delayed_import_does_not_fail_the_load(lab):
    lab.write("d.def", "LIBRARY gone.dll\nEXPORTS\nf1")
    lab.tool("llvm-dlltool-19", "-m", "i386:x86-64", "-d", "d.def", "-l", "d.lib")
    lab.tool(
        GCC,
        "-c",
        "-xc",
        "-",
        "-o",
        "m.o",
        stdin="int f1(void); int f(void) { return f1(); } void __delayLoadHelper2(void) {}",
    )
    (lab / "top").mkdir()
    lab.tool(
        "lld-link-19",
        "/dll",
        "/noentry",
        "/export:f",
        "/delayload:gone.dll",
        "/out:top/m.dll",
        "m.o",
        "d.lib",
    )
    assert load(lab, "top/m.dll")
    assert lab.ask("check", "top/m.dll").status == 0


def test_an_object_is_linked_against_a_dll(lab):
    lab.tool(
        GCC,
        "-c",
        "-xc",
        "-",
        "-o",
        "m.obj",
        stdin="__declspec(dllimport) int f1(void); int f2(void); int f(void) { return f1() + f2(); }",
    )
    dll(lab, "old/runtime.dll", ["f1"])
    dll(lab, "new/runtime.dll", ["f1", "f2"])
    for folder in ("old", "new"):
        links = lab.run(
            GCC, "-shared", "-nostdlib", "-Wl,-e,0", "m.obj", f"{folder}/runtime.dll", "-o", "out.dll"
        )
        answer = lab.ask("check", "m.obj", "-L", folder)
        assert (answer.status == 0) == (links.returncode == 0)
        assert answer.unresolved == (["f2"] if folder == "old" else [])
    assert not answer.data["modules"][0]["link"].startswith("not done")


def test_a_wheels_renamed_copy_of_the_runtime_is_not_assumed(lab):
    dll(lab, "top/own/m.dll", imports={"msvcp140-0123456789abcdef.dll": ["f1"]})
    assert not load(lab, "top/own/m.dll")
    assert lab.ask("check", "top/own/m.dll").finding("dependency-not-found")
