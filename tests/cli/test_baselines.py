"""Baselines, generated policies and `diff`: what counts as the same fault, and how a change is told."""

import json
import os
import shutil

import pytest
from lab import SYMCHECK

NODES = "host,name,driver_version\na10-a,A10G,535.230.02\na100-a,A100,535.230.02\nh100,H100,580.95.05\n"


def keep(lab, name, *arguments, form="json"):
    lab.run(SYMCHECK, "scan", *arguments, "--format", form, "-o", name)
    return ("--baseline" if form == "json" else "--accept", name)


@pytest.mark.parametrize("form", ["json", "policy"])
@pytest.mark.parametrize(
    ("known", "further"),
    [
        ("old/_vendor/fast/m.o", "fast/m.o"),
        ("fast/m.o", "new/fast/m.o"),
        ("m.o", "new/m.o"),
        ("a/lib/python3.11/site-packages/m.so", "b/lib/python3.11/site-packages/m.so"),
        (os.fsdecode(b"caf\xe9[1].o"), os.fsdecode(b"caf\xe8[1].o")),
    ],
    ids=range(5),
)
def test_a_file_is_known_by_its_whole_path(lab, form, known, further):
    module = lab.needing("m" + os.path.splitext(known)[1], "gone")
    lab.copy(module, f"main/{known}")
    since = keep(lab, "main.json", "main", form=form)
    shutil.copytree(lab / "main", lab / "branch")
    assert lab.ask("scan", "branch", "--strict").status == 1
    assert lab.ask("scan", "branch", "--strict", *since).status == 0
    lab.copy(module, f"branch/{further}")
    assert lab.ask("scan", "branch", "--strict", *since).status == 1


def test_files_do_not_share_their_gpus_or_symbols(lab, gpu_library):
    lab.write("app/liba.so", gpu_library("sm_80"))
    lab.write("app/libb.so", gpu_library("sm_90"))
    lab.needing("app/c.o", "one")
    lab.needing("app/d.o", "other")
    scan = ("app", "--arch", "A100,H100", "--driver", "580")
    since = keep(lab, "main.json", *scan)
    assert lab.ask("scan", *scan, *since).status == 0
    lab.needing("app/c.o", "one", "other")
    assert lab.ask("scan", *scan, *since).status == 1
    lab.needing("app/c.o", "one")
    lab.write("app/liba.so", gpu_library("sm_90"))
    assert lab.ask("scan", *scan, *since).status == 1
    keep(lab, "branch.json", *scan)
    assert "liba.so" in lab.ask("diff", "main.json", "branch.json").errors[0]["message"]


@pytest.mark.parametrize("form", ["json", "policy"])
def test_a_drivers_patch_release_is_no_new_fault(lab, gpu_library, form):
    lab.write("app/libk.so", gpu_library("sm_75"))
    scan = ("app", "--arch", "T4", "--driver")
    since = keep(lab, "main.json", *scan, "535.230.02", form=form)
    assert [lab.ask("scan", *scan, each, *since).status for each in ("535.247.01", "550.54.14")] == [0, 1]


def test_a_node_whose_error_is_accepted_is_not_called_ok(lab, gpu_library):
    lab.write("app/libk.so", gpu_library("sm_80"))
    lab.write("nodes.csv", "host,name,driver_version\nt4,T4,580.95.05\na100,A100,580.95.05\n")
    scan = ("app", "--target", "nodes.csv")
    since = keep(lab, "main.json", *scan)
    lines = lab.tool(SYMCHECK, "scan", *scan, *since).splitlines()
    assert "  accepted: t4" in lines and "  ok: a100" in lines and "1 passes only because" in lines[-1]
    assert "| accepted | 1 | t4 |" in lab.tool(SYMCHECK, "scan", *scan, *since, "--format", "markdown")


def test_a_report_without_faults_serves_as_a_baseline(lab):
    lab.needing("main/a.o", "gone")
    earlier = lab.ask("scan", "main").data
    del earlier["faults"]
    lab.write("main.json", json.dumps(earlier))
    shutil.move(lab / "main", lab / "branch")
    assert lab.ask("scan", "branch", "--baseline", "main.json").status == 0
    lab.needing("branch/a.o", "gone", "more")
    assert lab.ask("scan", "branch", "--baseline", "main.json").status == 1


@pytest.mark.parametrize("fleet", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [("sm_100", "sm_100f", None), ("sm_86", "sm_80", None), ("sm_100", "sm_100a", "sm_103")],
)
def test_diff_loses_only_gpus_that_the_code_ran_on(lab, gpu_library, before, after, lost, fleet):
    for name, target in (("old", before), ("new", after)):
        lab.write(f"{name}/libk.so", gpu_library(target))
        keep(lab, f"{name}.json", name, "--driver", "580,590" if fleet else "580")
    answer = lab.ask("diff", "old.json", "new.json", "--strict")
    assert f"no code for {lost}" in answer.said("regression") if lost else answer.status == 0


def test_a_gate_opens_with_the_change_and_its_cost(lab, gpu_library):
    lab.write("nodes.csv", NODES)
    lab.install("kern", "1.0", {"kern/libk.so": lab.defining("libk.so", "f").read_bytes()}, prefix="main")
    lab.install("kern", "2.0", {"kern/libk.so": gpu_library("sm_80", "sm_90")}, prefix="branch")
    for prefix in ("main", "branch"):
        lab.install("bystander", prefix, prefix=prefix)
        keep(lab, f"{prefix}.json", prefix, "--target", "nodes.csv")
    gate = ("scan", "branch", "--target", "nodes.csv", "--baseline", "main.json")
    for command in (gate, ("diff", "main.json", "branch.json")):
        first, second, *_ = lab.run(SYMCHECK, *command).stdout.splitlines()
        assert first == "failed: kern 1.0 → 2.0 loses 2 of 3 nodes"
        assert second.startswith("  a10-a, a100-a need driver 580")
        assert lab.run(SYMCHECK, *command, "--format", "markdown").stdout.startswith(f"## symcheck {first}\n")


def test_diff_tells_only_the_new_part_of_a_finding(lab, gpu_library):
    rows = "host,name,driver_version\nh1,H100,580.95.05\na1,A100,580.95.05\n"
    lab.write("nodes.csv", rows + "t1,T4,580.95.05\n")
    for name, targets in (("old", ("sm_80", "sm_90")), ("new", ("sm_90",))):
        lab.write(f"{name}/libk.so", gpu_library(*targets))
        keep(lab, f"{name}.json", name, "--target", "nodes.csv")
    [error] = lab.ask("diff", "old.json", "new.json").errors
    assert error["machines"] == ["a1"] and "for sm_80" in error["message"]
    [gone] = lab.ask("diff", "new.json", "old.json").data["gone"]
    assert "for sm_80" in gone

    lab.write("nodes.csv", rows)
    keep(lab, "fewer.json", "old", "--target", "nodes.csv")
    assert lab.ask("diff", "old.json", "fewer.json").cause("machines-no-longer-checked")["unchecked"] == [
        "t1"
    ]
    assert lab.ask("scan", "old", "--baseline", "old.json").cause("machines-no-longer-checked")
    assert lab.ask("scan", "old", "--target", "nodes.csv", "--arch", "H100").status == 2


@pytest.mark.parametrize("target", [(), ("--driver", "580,590")])
def test_diff_names_a_file_that_has_vanished(lab, target):
    kept, gone = (lab.defining(f"app/{name}.so", "f") for name in ("libkept", "libgone"))
    keep(lab, "old.json", "app", *target)
    gone.unlink()
    keep(lab, "new.json", "app", *target)
    answer = lab.ask("diff", "old.json", "new.json", "--strict")
    assert answer.status == 1 and answer.cause("files-no-longer-checked")["unchecked"] == [gone.name]
    assert kept.exists() and lab.ask("diff", "new.json", "old.json", "--strict").status == 0
