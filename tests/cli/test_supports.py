"""The support table, lists of drivers, tables of nodes, and baselines."""

import json
import platform
import random
import re
import shutil
import sys

import pytest
from archives import docker_archive, tar_of
from lab import IS_THOROUGH, PYTHON_PACKAGE, ROOT, SYMCHECK, site_of

TABLES = ROOT / "src/core/knowledge/tables"
DRIVERS = [
    row["first"] for row in json.loads((TABLES / "drivers.json").read_text())["rows"] if "first" in row
]
ON_580 = ("--driver", "580.95.05")


def rows_of(answer):
    return {row["arch"]: row for row in answer.data["support"]}


def random_environment(lab, gpu_library, seed):
    pick = random.Random(seed)
    choices = ["sm_80", "sm_75 sm_90", "sm_80 compute_80", "compute_90", "sm_90a", "sm_86 sm_100 sm_120"]
    for number in range(pick.randint(1, 3)):
        files = {f"p{number}/__init__.py": pick.choice(["", f"import p{number + 1}"])}
        for name in pick.sample(
            ["libmain.so", "libmore.so", "cu12/libk.so", "cu13/libk.so"], pick.randint(1, 2)
        ):
            files[f"p{number}/{name}"] = gpu_library(*pick.choice(choices).split())
        lab.install(f"p{number}", "1", files, requires=[f"p{number + 1}"] * pick.randint(0, 1))
    if pick.random() < 0.5:
        cudart = lab.defining("libcudart.so.12", "cudaMalloc")
        user = lab.needing("libuser.so", "cudaMalloc", flags=[cudart, "-Wl,-rpath,$ORIGIN"])
        lab.install("old", "1", {f"old/{path.name}": path.read_bytes() for path in (cudart, user)})


@pytest.mark.parametrize("seed", range(25 if IS_THOROUGH else 6))
def test_each_row_is_the_oldest_driver_on_which_a_scan_passes(lab, gpu_library, seed):
    random_environment(lab, gpu_library, seed)
    strict = ["--strict"] * (seed % 5 == 0)
    answer = lab.ask("supports", "venv", *strict)
    drivers = [*DRIVERS, "13.4", "13.5"]
    for arch, row in rows_of(answer).items():
        kinds = lab.ask("scan", "venv", "--arch", arch, "--driver", ",".join(drivers), *strict).data[
            "machines"
        ]
        passing = [driver for driver, kind in zip(drivers, kinds, strict=True) if kind["ok"]]
        assert row["oldest_driver"] == next(iter(passing), None), row
    assert answer.status == (not any(row["oldest_driver"] for row in answer.data["support"]))


def test_the_table_in_each_format_and_as_a_gate(lab, gpu_library):
    lab.install("kern", "1", {"kern/libkern.so": gpu_library("sm_80", "sm_90")})
    rows = rows_of(lab.ask("supports", "venv"))
    assert (rows["sm_75"]["oldest_driver"], rows["sm_75"]["limited_by"]) == (None, ["kern"])
    assert (rows["sm_89"]["oldest_driver"], rows["sm_89"]["limited_by"]) == ("580.65.06", ["kern"])
    assert re.search(
        r"sm_80 +A100, A30 +580.65.06 +kern 1 is built for", lab.tool(SYMCHECK, "supports", "venv")
    )
    assert "| sm_90 | H100, H200 | 580.65.06 |" in lab.tool(
        SYMCHECK, "supports", "venv", "--format", "markdown"
    )
    assert lab.ask("supports", "venv", "--arch", "A100,H100").status == 0
    assert lab.ask("supports", "venv", "--arch", "H100,B200").codes() == {"no-kernel-image"}
    assert lab.ask("supports", "venv", "--driver", "570").codes() == {"driver-too-old"}
    assert (
        lab.ask("supports", "absent").status == lab.ask("supports", "venv", "--import", "absent").status == 2
    )
    script = (
        "import symcheck; print(symcheck.supports('venv', arch='H100').data['support'][0]['oldest_driver'])"
    )
    assert lab.tool(sys.executable, "-c", script, PYTHONPATH=PYTHON_PACKAGE) == "580.65.06\n"


@pytest.mark.parametrize("name", ["torch-2.6", "torch-2.8", "torch"])
def test_torch_agrees_with_its_own_list(lab, real, name):
    script = "import torch; print(torch._C._cuda_getArchFlags())"
    listed = lab.tool(real(name) / "bin/python", "-c", script).split()
    cubins = [int(each[3:].rstrip("af")) for each in listed if each.startswith("sm_")]
    ptx = [int(each[8:]) for each in listed if each.startswith("compute_")]
    for arch, row in rows_of(lab.ask("supports", real(name))).items():
        gpu = int(arch[3:])
        runs = any(own <= gpu and own // 10 == gpu // 10 for own in cubins) or any(own <= gpu for own in ptx)
        assert bool(row["oldest_driver"]) == runs, row


def test_stock_torch_passes_on_older_gpus_and_fails_with_one_error(lab, real):
    assert (
        lab.ask("scan", real("torch-2.6"), "--arch", "V100,T4,A100,L4,H100", "--driver", "535,550").status
        == 0
    )
    for machine in (("--arch", "V100", *ON_580), ("--arch", "H100", "--driver", "535")):
        assert [error["package"] for error in lab.ask("doctor", real("torch"), *machine).errors] == ["torch"]


def test_every_target_of_the_newest_ptxas_has_a_row(lab, real):
    ptxas = next(site_of(real("cutile")).glob("nvidia/cu13/bin/ptxas"))
    targets = set(re.findall(r"'(sm_\d+)'", lab.tool(ptxas, "--help")))
    assert "sm_90" in targets
    assert targets <= {row["arch"] for row in json.loads((TABLES / "gpus.json").read_text())["rows"]}


PRODUCTS = {
    "Quadro RTX 5000": 75,
    "Quadro RTX 4000": 75,
    "NVIDIA RTX 2000 Ada Generation": 89,
    "NVIDIA GeForce RTX 2050": 86,
    "NVIDIA RTX A6000": 86,
    "NVIDIA RTX 4000 SFF Ada Generation": 89,
    "NVIDIA TITAN RTX": 75,
    "Tesla P40": 61,
    "NVIDIA RTX PRO 6000 Blackwell Server Edition": 120,
    "NVIDIA A100-SXM4-80GB": 80,
    "Quadro P4000": 61,
    "NVIDIA GeForce RTX 4070 Ti SUPER": 89,
    "NVIDIA H100 80GB HBM3 MIG 1g.10gb": 90,
    "rtx3080ti": 86,
    "RTX 5000": None,
    "NVIDIA GeForce RTX 6090": None,
    "H100 B9000": None,
    "AMD Instinct MI300X": None,
}


@pytest.mark.parametrize(("product", "arch"), PRODUCTS.items())
def test_a_product_has_its_architecture_or_is_refused(lab, product, arch):
    answer = lab.ask("supports", lab.defining("libplain.so", "f"), "--arch", product)
    assert list(rows_of(answer)) == [f"sm_{arch}"] if arch else answer.status == 2


@pytest.mark.parametrize("command", ["check", "scan", "doctor"])
def test_each_gpu_is_checked_with_each_driver(lab, gpu_library, command):
    library = lab.install("kern", "1", {"kern/libkern.so": gpu_library("sm_90")}) / "kern/libkern.so"
    subject = library if command == "check" else "venv"
    answer = lab.ask(command, subject, "--arch", "H100", "--driver", "535, r570,580")
    assert [kind["ok"] for kind in answer.data["machines"]] == [False, False, True]
    [error] = answer.errors
    assert error["machines"] == ["driver 535", "driver 570"]
    assert "535" in error["message"] and "570" in error["message"]
    assert lab.ask(command, subject, "--driver", "535,new").status == 2


NODES = "host, name, driver_version\na, NVIDIA H100 80GB HBM3, 580.95.05\n" + "b, Tesla T4, 580.95.05\n" * 2


@pytest.mark.parametrize(
    "text",
    [
        NODES.encode(),
        NODES.replace(", ", ";").replace("\n", "\r\n;;\r\n").encode("utf-8-sig"),
        NODES.replace(", ", "\t").replace("driver_version", "Driver Version").encode("utf-16"),
        (
            "sep=,\n" + re.sub(r"[^,\n]+", lambda cell: f'"{cell[0].strip()}"', NODES.replace("host", "HOST"))
        ).encode(),
        (NODES + NODES).encode(),
        NODES.replace("NVIDIA ", "NVIDIA\u00a0").encode(),
        NODES.replace("\n", ',"rack 4,\nrow 2"\n').encode(),
    ],
)
def test_a_table_of_nodes_as_people_save_it(lab, gpu_library, text):
    lab.write("nodes.csv", text)
    kinds = lab.ask(lab.write("libk.so", gpu_library("sm_90")), "--target", "nodes.csv").data["machines"]
    assert [(kind["names"], kind["ok"]) for kind in kinds] == [(["a"], True), (["b"], False)]


def test_a_table_from_a_pipe_and_one_with_rows_that_cannot_be_read(lab, gpu_library):
    library = lab.write("libk.so", gpu_library("sm_90"))
    piped = lab.ask(library, "--target", "/dev/stdin", stdin="NVIDIA H200, 570.86.15\n")
    assert piped.codes() == {"driver-too-old"}
    lab.write(
        "nodes.csv",
        NODES + "c, NVIDIA Z9000, 580\nd, Tesla T4, [N/A]\na, Tesla T4, 535\nNo devices were found\n",
    )
    answer = lab.ask(library, "--target", "nodes.csv")
    assert answer.status == 2 and re.findall(r"line (\d)", answer.errors[0]["message"]) == list("5678")


def test_a_baseline_holds_whatever_the_image_is_called(lab, gpu_library):
    def scan(name, files, *more, gpus="A100,H100,B200", drivers="570,580"):
        lab.write(name, docker_archive([tar_of(files)], []))
        return lab.ask("scan", name, "--arch", gpus, "--driver", drivers, *more)

    files = {
        "app/libk.so": gpu_library("sm_80", "sm_90"),
        "app/libm.so": lab.needing("m.so", "absent", flags=["-nostdlib"]).read_bytes(),
    }
    lab.write("main.json", json.dumps(scan("main.tar", files).data))
    since = ("--baseline", "main.json")
    again = scan("./branch.tar", files, *since)
    assert again.status == 0 and all("accepted" in error for error in again.errors) and again.errors
    lab.write("next.json", json.dumps(again.data))
    assert scan("third.tar", files, "--baseline", "next.json").status == 0
    assert scan("a.tar", files | {"app/libk.so": gpu_library("sm_80")}, *since).status == 1
    assert scan("a.tar", files | {"app/libn.so": files["app/libm.so"]}, *since).status == 1
    assert (
        scan(
            "a.tar",
            files | {"app/libm.so": lab.needing("m.so", "absent", "more", flags=["-nostdlib"]).read_bytes()},
            *since,
        ).status
        == 1
    )
    assert (
        scan("a.tar", files, *since, gpus="T4").status
        == scan("a.tar", files, *since, drivers="535").status
        == 1
    )
    assert scan("a.tar", files, "--baseline", lab.write("policy.json", '{"policy": 1}')).status == 2


def test_a_baseline_of_an_environment_under_another_name(lab, gpu_library):
    lab.install(
        "kern", "1", {"kern/libkern.so": gpu_library("sm_80")}, requires=["cuda-bindings", "cuda-python"]
    )
    for name in ("cuda-bindings", "cuda-python"):
        lab.install(name, "13.0.3")
    machine = ("--arch", "H100", "--driver", "570")
    lab.write("main.json", json.dumps(lab.ask("doctor", "venv", *machine).data))
    shutil.move(lab / "venv", lab / "other")
    assert lab.ask("doctor", "other", *machine).status == 1
    assert lab.ask("doctor", "other", *machine, "--baseline", "main.json").status == 0


@pytest.mark.parametrize(
    ("narrowed", "driver", "status"),
    [
        ({"gpus": ["H100"]}, "535", 0),
        ({"gpus": ["9.0"], "drivers": ["535"]}, "535", 0),
        ({"gpus": ["sm_60"]}, "535", 1),
        ({"drivers": ["535"]}, "550", 1),
        ({"drivers": ["535"]}, "535,550", 1),
    ],
)
def test_a_rule_holds_on_its_gpus_and_drivers_alone(lab, gpu_library, narrowed, driver, status):
    rules = [
        {"code": code, "subject": "*", "reason": "known"} | narrowed
        for code in ("driver-too-old", "unresolved-symbol")
    ]
    lab.write("policy.json", json.dumps({"policy": 1, "accept": rules}))
    lab.write("app/libk.so", gpu_library("sm_90"))
    lab.needing("other/libm.so", "absent")
    for path in ("app", "other"):
        assert (
            lab.ask("scan", path, "--arch", "H100", "--driver", driver, "--accept", "policy.json").status
            == status
        )


def test_a_capability_that_a_spreadsheet_has_shortened(lab, gpu_library):
    lab.write("nodes.csv", "name,compute_cap,driver_version\nNVIDIA Z9000,9,580\n")
    assert lab.ask(lab.write("libk.so", gpu_library("sm_90")), "--target", "nodes.csv").status == 0


@pytest.mark.parametrize("command", ["check", "scan", "supports"])
def test_an_x86_build_fails_on_a_node_whose_processor_is_arm(lab, gpu_library, command):
    """Both have sm_90, and the GH200 is one module with a Grace processor."""
    lab.write("app/k.so", gpu_library("sm_90"))
    lab.write("nodes.csv", "host,name,driver\nx,NVIDIA H200,580\ngrace,NVIDIA GH200 480GB,580\n")
    path = "app/k.so" if command == "check" else "app"
    answer = lab.ask(command, path, "--target", "nodes.csv")
    errors = [each for each in answer.data["findings"] if each["severity"] == "error"]
    expected = [("node-is-arm", ["grace"])] if platform.machine() == "x86_64" else []
    assert [(each["cause_id"], each["machines"]) for each in errors] == expected


def test_a_driver_that_has_no_branch_yet_has_dropped_the_old_gpus(lab):
    answer = lab.ask(lab.defining("libplain.so", "f"), "--arch", "V100", "--driver", "29.0")
    assert [each["cause_id"] for each in answer.data["findings"]] == ["gpu-dropped-by-driver"]
