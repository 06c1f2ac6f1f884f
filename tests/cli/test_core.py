"""What a JIT that embeds symcheck pays for, and what libsymcheck-core answers."""

import ctypes
import json
import re

import pytest
from archives import docker_archive, tar_of
from lab import BUILD, MODULE, ROOT, RUNTIME, system_library

CORE, FULL = BUILD / "libsymcheck-core.so", BUILD / "libsymcheck.so"
HEADER = (ROOT / "include/symcheck/symcheck.h").read_text()
SETTINGS = re.findall(r"^    SYMCHECK_(\w+)", HEADER.split("} symcheck_setting")[0], re.M)
NO_LINK, JSON = 2, 2
OPTIONS = {
    option["name"]: option["value"]
    for option in json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
}
pytestmark = pytest.mark.skipif(OPTIONS["b_sanitize"] != "none", reason="a sanitizer brings its own runtime")


def check(library, module, *settings):
    """The JSON report of a check through the C API."""
    api, pointer = ctypes.CDLL(str(library)), ctypes.c_void_p
    api.symcheck_target_new.restype = api.symcheck_check_file.restype = pointer
    api.symcheck_report_render.restype = ctypes.c_char_p
    target = pointer(api.symcheck_target_new())
    api.symcheck_target_set_flags(target, NO_LINK)
    for name, value in settings:
        api.symcheck_target_add(target, SETTINGS.index(name), str(value).encode())
    report = pointer(api.symcheck_check_file(target, bytes(module), None))
    answer = json.loads(api.symcheck_report_render(report, JSON))
    api.symcheck_report_free(report)
    api.symcheck_target_free(target)
    return answer


def test_it_loads_five_libraries_at_most(lab):
    loaded = set(re.findall(r"^\s*(lib[\w+-]+)\.so", lab.tool("ldd", CORE), re.M))
    # Debian 13 builds LZ4 against a shared xxHash, which its earlier builds hold inside.
    assert "libelf" in loaded and len(loaded - {"libc", "libm", "libdl", "libpthread", "libxxhash"}) <= 5, (
        loaded
    )


@pytest.mark.skipif(OPTIONS["optimization"] == "0", reason="this build is not optimised")
def test_it_is_small(lab):
    lab.tool("strip", CORE, "-o", "stripped")
    assert (lab / "stripped").stat().st_size <= 1_200_000


def test_it_has_all_that_the_guard_calls(lab):
    core, full = (set(lab.tool("nm", "-Dj", "--defined-only", name).split()) for name in (CORE, FULL))
    guard = "".join(path.read_text() for path in (ROOT / "include/symcheck").glob("lljit*"))
    called = {name for name in full if name.split("@")[0] + "(" in guard}
    assert called and called <= core < full


@pytest.mark.parametrize("archive", ["libsymcheck.a", "libsymcheck-core.a"])
def test_an_archive_has_no_name_that_could_clash(lab, archive):
    names = re.findall(r"^\w+ \w (\S+)", lab.tool("nm", "-g", "--defined-only", BUILD / archive), re.M)
    assert "symcheck_check" in names and not [name for name in names if not name.startswith("symcheck_")]


def test_a_static_program_that_only_checks_takes_in_no_other_command(lab):
    lab.tool("ld", "-r", "-u", "symcheck_check_file", BUILD / "libsymcheck.a", "-o", "taken.o")
    commands = re.findall(r"sc_(\w+)_command$", lab.tool("nm", "-gj", "--defined-only", "taken.o"), re.M)
    assert "check" in commands and not {"fix", "supports", "explain", "snapshot", "job"} & set(commands)


def test_it_answers_a_check_as_the_full_library_does(lab):
    lab.install_dsl()
    libz = system_library("libz.so.1")
    cases = [
        ([("LIBS", RUNTIME)], True),
        ([("LIBS", libz), ("PREFIX", lab / "venv")], False),
        ([("LIBS", RUNTIME), ("ARCH", "90"), ("DRIVER", "580.95.05")], True),
    ]
    for settings, passes in cases:
        answer = check(CORE, MODULE, *settings)
        assert answer["ok"] == passes and answer == check(FULL, MODULE, *settings)


def test_it_says_which_questions_need_the_full_library(lab):
    image = lab.write("image.tar", docker_archive([tar_of({"etc/hostname": b"a"})], []))
    (lab / "unpacked").mkdir()
    lab.tool("tar", "xf", image, "-C", "unpacked")
    questions = [
        (MODULE, ("SYSROOT", image)),
        (MODULE, ("SYSROOT", lab / "unpacked")),
        (MODULE, ("SNAPSHOT", ROOT / "tests/stored/snapshot-2.json")),
        (MODULE, ("DRIVER", "570,580")),
        (lab.write("model.pt2", b"PK\3\4" + bytes(99)),),
    ]
    for question in questions:
        (finding,) = check(CORE, *question)["findings"]
        assert finding["code"] == "bad-input" and "link symcheck in its place" in finding["message"]


def test_a_repeated_driver_or_gpu_adds_to_the_list():
    one_by_one = [("DRIVER", "570.26"), ("ARCH", "80"), ("DRIVER", "580.95.05,570.26"), ("ARCH", "90")]
    answer = check(FULL, MODULE, ("LIBS", RUNTIME), *one_by_one)
    assert len(answer["machines"]) == 2
    assert answer == check(FULL, MODULE, ("LIBS", RUNTIME), ("DRIVER", "570.26,580.95.05"), ("ARCH", "80,90"))
    twice = check(CORE, MODULE, ("LIBS", RUNTIME), ("DRIVER", "580.95.05"), ("DRIVER", "580.95.05"))
    assert twice["ok"]
