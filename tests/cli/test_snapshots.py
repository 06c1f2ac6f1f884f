import gzip
import json
import shutil

import jsonschema
import pytest
from lab import MODULE, ROOT, RUNTIME, SYMCHECK, system_library

STORED = ROOT / "tests/stored"
PTX = ".version 9.0\n.target sm_90a\n.visible .entry k() { ret; }\n"


def machine(lab, name):
    """Sets up one state of a machine, and returns its variables."""
    runtime = lab.install_dsl("4.9.0", ["cu12/lib", "cu13/lib"], "machine/venv")
    old = lab.versioned("machine/toolkit/libstdc++.so.6", GLIBCXX_3_dot_4=["a"])
    driver = lab.driver("machine/driver", jit_version="580.95.05")
    states = {
        "sound": {}, "wrong file": {"CUTE_DSL_LIBS": system_library("libz.so.1")},
        "directory": {"CUTE_DSL_LIBS": runtime.parent}, "trailing colon": {"CUTE_DSL_LIBS": f"{runtime}:"},
        "missing file": {"CUTE_DSL_LIBS": "/gone/x.so"}, "mistyped": {"CUDA_DSL_LIBS": runtime},
        "old libstdc++": {"LD_LIBRARY_PATH": f"{old.parent}:{driver}"}, "old driver": {"FAKE_CUDA": 12060},
        "other GPU": {"FAKE_ARCH": 80}, "broken driver": {"FAKE_INIT": 803},
    }  # fmt: skip
    return {"VIRTUAL_ENV": lab / "machine/venv", "LD_LIBRARY_PATH": driver} | states[name]


@pytest.mark.parametrize(
    "state",
    [
        "sound",
        "wrong file",
        "directory",
        "trailing colon",
        "missing file",
        "mistyped",
        "old libstdc++",
        "old driver",
        "other GPU",
        "broken driver",
    ],
)
def test_a_check_against_a_snapshot_gives_that_machines_findings(lab, state):
    variables = machine(lab, state)
    modules = [
        lab.copy(MODULE, "kernels/add_one.o"), lab.write("kernels/k.ptx", PTX),
        lab.needing("kernels/newer.o", "_cudaGraphCreate", "cuFuncLoad", "powf", "nowhere"),
        lab.cxx("kernels/m.so", "#include <string>\nstd::string twice(std::string s) { return s + s; }"),
    ]  # fmt: skip
    there = [lab.ask(module, "--probe", **variables) for module in modules]
    assert lab.ask("snapshot", "-o", "s.json", **variables).status == 0
    shutil.rmtree(lab / "machine")
    for module, expected in zip(modules, there, strict=True):
        here = lab.ask(module, "--target", "s.json", CUTE_DSL_LIBS="/of/this/machine.so")
        assert (here.findings, here.data["modules"]) == (expected.findings, expected.data["modules"])


def test_a_snapshot_holds_only_the_variables_that_checks_read(lab):
    lab.tool(
        SYMCHECK,
        "snapshot",
        "-o",
        "s.json",
        "--no-probe",
        AWS_SECRET="hunter2",
        CUTE_DSL_TOKEN="hunter2",
        CUDA_DSL_LIBS="x",
    )
    assert "hunter2" not in (lab / "s.json").read_text()
    assert json.loads((lab / "s.json").read_text())["stack"]["variables"] == {"CUDA_DSL_LIBS": "x"}


def test_a_snapshot_keeps_its_search_path_and_says_what_it_does_not_know(lab):
    runtime = lab.copy(RUNTIME, "lib/libx.so")
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--driver", "13.0", runtime, "-L", "lib")
    runtime.unlink()
    assert lab.ask(MODULE, "--target", "s.json").providers["_cudaSetDevice"] == str(runtime)
    module = lab.needing("m.so", "elf_version", flags=["-lelf"])
    assert lab.ask(module, "--target", "s.json").codes("warning") == {"not-checked"}
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--no-probe", system_library("libelf.so.1"))
    assert lab.ask(module, "--target", "s.json").findings == []


def test_a_failed_write_leaves_the_earlier_snapshot_whole(lab):
    (lab / "out").mkdir()
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--no-probe")
    earlier = (lab / "s.json").read_bytes()
    process = lab.run(
        "sh", "-c", 'ulimit -f 8; exec "$@"', "sh", SYMCHECK, "snapshot", "-o", "s.json", "--driver", "12.6"
    )
    assert process.returncode == 2 and (lab / "s.json").read_bytes() == earlier
    assert sorted(path.name for path in lab.directory.iterdir()) == ["out", "s.json"]
    for path in ("/dev/full", "absent/s.json", "out"):
        assert lab.run(SYMCHECK, "snapshot", "-o", path, "--no-probe").returncode == 2


def test_a_snapshot_on_standard_output_is_all_that_is_printed(lab):
    assert json.loads(lab.tool(SYMCHECK, "snapshot", "-o", "-", "--no-probe"))["snapshot"] == 2


def test_diff_puts_the_flavour_first(lab):
    for flavour in ("cu12", "cu13"):
        lab.install_dsl("4.9.0", [f"{flavour}/lib"], flavour)
        lab.tool(
            SYMCHECK,
            "snapshot",
            "-o",
            f"{flavour}.json",
            "--prefix",
            flavour,
            "--driver",
            "13.0",
            "--arch",
            flavour[2:] + "0",
        )
    differences = lab.ask("diff", "cu12.json", "cu13.json").data["differences"]
    assert differences[0] == {"what": "flavour", "a": "cu12", "b": "cu13"}
    assert [row["what"].split(":")[0] for row in differences[:3]] == ["flavour", "runtime", "gpus"]
    assert lab.ask("diff", "cu12.json", "cu12.json").data["differences"] == []


def test_diff_sees_a_library_that_changed_in_place(lab):
    for name, symbols in (("a", ["f"]), ("b", ["f", "g"])):
        library = lab.defining("lib/libx.so", *symbols)
        lab.tool(SYMCHECK, "snapshot", "-o", f"{name}.json", "--no-probe", "-L", library)
    assert [row["what"] for row in lab.ask("diff", "a.json", "b.json").data["differences"]] == [
        f"file: {library}"
    ]


def test_a_fleet_says_which_machines_fail_and_checks_equal_ones_once(lab):
    variables = machine(lab, "sound")
    (lab / "fleet").mkdir()
    for name, extra in (("good", {}), ("bad", {"CUTE_DSL_LIBS": system_library("libz.so.1")})):
        lab.tool(SYMCHECK, "snapshot", "-o", "s.json", **variables | extra)
        text = (lab / "s.json").read_text()
        for number in range(3):
            lab.write(
                f"fleet/{name}{number}.json", text.replace('"hostname": "', f'"hostname": "{name}{number}')
            )
    answer = lab.ask(MODULE, "--target", "fleet")
    assert (
        answer.finding("unresolved-symbol")["machines"] == ["bad0", "bad1", "bad2"]
        and len(answer.unresolved) == 12
    )
    assert [(row["ok"], len(row["names"])) for row in answer.data["machines"]] == [(False, 3), (True, 3)]
    assert lab.ask(MODULE, "--target", "fleet/good0.json", "--target", "fleet/good1.json").status == 0
    assert lab.ask("doctor", "--target", "fleet").finding("library-not-found")["machines"] == [
        "bad0",
        "bad1",
        "bad2",
    ]
    lab.write("fleet/cut.json", text[:1000])
    assert lab.ask(MODULE, "--target", "fleet").status == 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_stored_snapshot_still_opens_whole(lab, encoding):
    text = (STORED / "snapshot-1.json").read_text()
    path = lab.write("s.json", text.replace("\n", "\r\n").encode(encoding))
    assert lab.ask("doctor", "--target", path).data["stack"] == json.loads(text)["stack"]
    assert lab.ask("diff", path, STORED / "snapshot-1.json").data["differences"] == []
    assert lab.ask(MODULE, "--target", path).codes() == {"unresolved-symbol"}


def test_the_stored_snapshot_of_format_2_keeps_what_the_loader_refuses(lab):
    path = STORED / "snapshot-2.json"
    assert lab.ask("doctor", "--target", path).data["stack"] == json.loads(path.read_text())["stack"]
    assert lab.ask(lab.needing("m.o", "f"), "--target", path).cause("static-tls-exhausted")


def holds(now, stored):
    """Whether all that the stored value has is still there; later releases may add, and reword."""
    if isinstance(stored, dict):
        worded = {"message", "cause", "fix", "details", "checked", "summary", "status", "link"}
        return all(key in now and (key in worded or holds(now[key], stored[key])) for key in stored)
    if isinstance(stored, list):
        return all(any(holds(item, old) for item in now) for old in stored)
    return now == stored


def test_the_stored_report_profile_and_policy_still_hold(lab):
    stored = json.loads((STORED / "report-1.json").read_text())
    jsonschema.validate(stored, json.loads((ROOT / "docs/schemas/report.schema.json").read_text()))
    lab.copy(MODULE, "add_one.o")
    options = [
        "--target",
        STORED / "snapshot-1.json",
        "--profile",
        STORED / "profile-1.json",
        "--accept",
        STORED / "policy-1.json",
    ]
    assert holds(lab.ask("add_one.o", "--entry", "absent", *options).data, stored)


def test_a_snapshot_of_a_later_format_is_refused(lab):
    later = lab.write(
        "s.json", (STORED / "snapshot-1.json").read_text().replace('"snapshot": 1', '"snapshot": 3')
    )
    assert "newer symcheck" in lab.ask(MODULE, "--target", later).said("bad-input")


def test_every_snapshot_of_a_fleet_is_checked_and_other_files_are_named(lab):
    image = lab.write(
        "k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"
    )
    for name, arch in {"hopper.json": 90, "bare": 80}.items():
        lab.tool(
            SYMCHECK, "snapshot", "-o", lab.write(f"fleet/{name}", ""), "--arch", arch, "--driver", "580"
        )
    ampere = (lab / "fleet/bare").read_bytes()
    for name, data in {
        "rack/deep.json": ampere,
        "UPPER.JSON": ampere,
        "packed.json.gz": gzip.compress(ampere),
    }.items():
        lab.write(f"fleet/{name}", data)
    lab.write("fleet/README", "One file for each node.\n")
    answer = lab.ask(image, "--target", "fleet")
    assert sorted(answer.finding("no-kernel-image")["machines"]) == ["UPPER", "bare", "deep", "packed"]
    assert answer.cause("not-a-snapshot")["files"] == ["fleet/README"]


def test_a_fleets_machines_are_written_whole(lab):
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json")
    for name in ("gpu08", "gpu09", "gpu10", "gpu12", "n9.east", "n10.east", "n11.west", "login"):
        lab.write(f"fleet/{name}.json", (lab / "s.json").read_text())
    printed = lab.run(SYMCHECK, MODULE, "--target", "fleet").stdout
    names = "gpu08, gpu09, gpu10, gpu12, login, n10.east, n11.west, n9.east\n"
    assert "on:    all machines" in printed and f"(no-libcuda): {names}" in printed


def test_a_diff_of_a_directory_shows_the_odd_machines_out(lab):
    for name, release in (("gpu01", "2.27.5"), ("gpu02", "2.27.5"), ("gpu03", "2.21.5"), ("gpu04", "2.27.5")):
        nccl = lab.defining("libnccl.so.2", "ncclAllReduce", flags=["-Wl,-soname,libnccl.so.2"]).read_bytes()
        shutil.rmtree(lab / "env", ignore_errors=True)
        lab.install("nvidia-nccl-cu12", release, {"nvidia/nccl/lib/libnccl.so.2": nccl}, prefix="env")
        (lab / "fleet" / name).mkdir(parents=True)
        lab.tool(SYMCHECK, "snapshot", "--prefix", "env", "-o", f"fleet/{name}/snapshot.json")
    expected = {"what": "releases: libnccl.so.2", "a": "2.27.5", "b": "2.21.5"}
    pair = lab.ask("diff", "fleet/gpu01/snapshot.json", "fleet/gpu03/snapshot.json")
    assert expected in pair.data["differences"]
    rows = lab.ask("diff", "fleet").data["differences"]
    assert [row["what"] for row in rows] == ["releases: libnccl.so.2", "packages: nvidia-nccl-cu12"]
    assert rows[0] == expected | {"machines": ["gpu03/snapshot"]}
    assert lab.ask("diff", "fleet/gpu01").status == 2


def test_a_released_snapshot_says_what_it_lacks(lab):
    released = ROOT / "tests/stored/snapshot-1.json"
    lab.tool(SYMCHECK, "snapshot", "-o", "new.json")
    answer = lab.ask("diff", released, "new.json")
    assert answer.cause("snapshot-of-older-format")["machines"] == ["snapshot-1"]
    assert not [row for row in answer.data["differences"] if row["what"].startswith(("system", "releases"))]
    assert (
        "library releases"
        in lab.ask("doctor", "--target", released).cause("snapshot-of-older-format")["message"]
    )
