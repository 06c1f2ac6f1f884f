"""Every command runs the same stages, on a machine with any number of threads and of missing services."""

import json
import os
import random
import socket
import subprocess
import sys

import pytest
from graphs import LibraryGraph
from lab import BARE_ENVIRONMENT, MODULE, PYTHON_PACKAGE, ROOT, RUNTIME, SYMCHECK, Answer, Lab

NEEDS = [
    "puts",
    "cos",
    "pthread_atfork",
    "gone",
    "putz",
    "__cxa_throw",
    "omp_get_num_threads",
    "_cudaSetDevice",
]
SOURCES = [
    ("int table[4]; long f(void) { return (long)table; }", "-fno-pic"),
    ("static __thread int n; int f(void) { return n++; }", "-ftls-model=local-exec"),
]


def faults(answer):
    return sorted((each["code"], each["cause_id"], each.get("symbols", [])) for each in answer.errors)


@pytest.mark.parametrize("first", [0, 12])
def test_check_scan_and_snapshot_give_the_same_faults_and_causes(lab, first):
    lab.tool(SYMCHECK, "snapshot", "-o", "s.json", "--no-probe")
    seen = set()
    for seed in range(first, first + 12):
        chance = random.Random(seed)
        name = f"{seed}/m{chance.choice(['.o', '.o', '.so'])}"
        if name.endswith(".o") and chance.random() < 0.3:
            lab.compile(name, *chance.choice(SOURCES))
        else:
            lab.needing(name, *chance.sample(NEEDS, chance.randint(1, 2)))
        checked = faults(lab.ask(name))
        assert faults(lab.ask("scan", seed)) == checked == faults(lab.ask(name, "--target", "s.json")), seed
        seen |= {cause for _, cause, _ in checked}
    assert len(seen) >= 4


def test_they_agree_on_random_graphs_of_libraries(tmp_path):
    verdicts = set()
    for seed in range(12):
        lab = Lab(tmp_path / str(seed))
        graph = LibraryGraph(lab, seed)
        uses, flags = graph.needs_and_flags({}, 1)
        graph.link("root/module.so", {}, uses, *flags)
        checked = faults(lab.ask("root/module.so"))
        assert faults(lab.ask("scan", "root")) == checked, seed
        verdicts.add(bool(checked))
    assert verdicts == {True, False}


def test_doctor_and_check_agree_on_a_dsl_that_always_loads_its_runtime(lab):
    for version, status in {"4.7.0": 0, "4.7.1": 1}.items():
        lab.install_dsl(version, prefix=version)
        other = lab.defining("libother.so", "f")
        for command in ([MODULE], ["doctor", "--no-probe"]):
            assert lab.ask(*command, "--prefix", version, CUTE_DSL_LIBS=other).status == status


def test_a_policy_for_one_file_hides_no_other(lab):
    for name in "ab":
        assert lab.loader_error(lab.needing(f"tree/{name}.so", "gone"))
    for accepted, other in ("ab", "ba"):
        rule = {"code": "unresolved-symbol", "subject": f"*/{accepted}.so", "reason": "optional"}
        answer = lab.ask(
            "scan", "tree", "--accept", lab.write("p.json", json.dumps({"policy": 1, "accept": [rule]}))
        )
        assert answer.status == 1
        assert [each["files"] for each in answer.errors if "accepted" not in each] == [[f"tree/{other}.so"]]


@pytest.mark.parametrize("directory", ["plain", "mbedTLS", "Unsupported relocation", "Missing definitions"])
def test_a_path_does_not_change_a_cause(lab, directory):
    assert lab.ask(lab.compile(f"{directory}/k.o", *SOURCES[0])).errors[0]["cause_id"] == "32-bit-addresses"


def test_checks_in_a_host_that_has_threads_and_forks(lab):
    script = """if 1:
        import os, sys, threading, symcheck
        def passes(isolate):
            return symcheck.check(sys.argv[1], libs=sys.argv[2], isolate=isolate).ok
        results = []
        threads = [
            threading.Thread(target=lambda apart=isolate: results.extend([passes(apart) for _ in range(3)]))
            for isolate in (True, False, True, False)
        ]
        for thread in threads:
            thread.start()
        for _ in range(4):
            child = os.fork()
            if child == 0:
                os._exit(not passes(False))
            results.append(os.waitpid(child, 0)[1] == 0)
        for thread in threads:
            thread.join()
        print(sum(results))"""
    for _ in range(4):
        assert lab.tool(sys.executable, "-c", script, MODULE, RUNTIME, PYTHONPATH=PYTHON_PACKAGE) == "16\n"


def test_a_slow_check_through_ld_so_does_not_run_the_program(lab, tool):
    program = lab.compile("program", 'int creat(const char *, int); int main(void) { creat("ran", 0600); }')
    slow = [tool("strace"), "-o", "/dev/null", "-P", program, "-e", "inject=openat:delay_exit=1200000:when=1"]
    assert "ok: " in lab.tool(*slow, "/lib64/ld-linux-x86-64.so.2", SYMCHECK, program)
    assert not (lab / "ran").exists() and lab.run(program) and (lab / "ran").exists()


def test_without_memfd_the_rest_of_the_answer_stands(lab, tool):
    lab.install_dsl()
    without = [tool("strace"), "-f", "-o", "/dev/null", "-e", "inject=memfd_create:error=ENOSYS"]
    answer = Answer(lab.run(*without, SYMCHECK, "doctor", "--prefix", "venv", "--format", "json"))
    assert answer.status == 0 and answer.data["stack"]["runtime"]
    assert "--no-probe" in answer.said("not-checked") and "not implemented" in answer.said("not-checked")


def test_a_policy_may_be_a_pipe(lab):
    policy = json.dumps(
        {"policy": 1, "accept": [{"code": "unresolved-symbol", "subject": "*", "reason": "x"}]}
    )
    assert lab.ask(lab.needing("m.o", "gone"), "--accept", "/dev/stdin", stdin=policy).status == 0


def test_a_snapshot_goes_to_descriptor_1_whatever_that_is(lab):
    command = [SYMCHECK, "snapshot", "-o", "-", "--no-probe"]
    with open(lab / "log", "wb", buffering=0) as log:
        log.write(b"before\n")
        subprocess.run(command, stdout=log, env=BARE_ENVIRONMENT, check=True)
        log.write(b"after\n")
    before, *middle, after = (lab / "log").read_text().splitlines()
    assert (before, json.loads("".join(middle))["snapshot"], after) == ("before", 2, "after")
    ours, theirs = socket.socketpair()
    with ours, subprocess.Popen(command, stdout=theirs, env=BARE_ENVIRONMENT):
        theirs.close()
        assert json.load(ours.makefile())["snapshot"] == 2
    assert os.path.islink("/dev/stdout")


def test_the_check_of_includes_can_fail(lab):
    check = [sys.executable, ROOT / ".ci/includes.py", lab.directory]
    lab.write("core/loader/a.h", '#include "core/base/b.h"\n')
    assert lab.run(*check).returncode == 0
    lab.write("core/base/b.h", '#include "core/loader/a.h"\n')
    assert all(text in lab.run(*check).stderr for text in ("later layer", "circle"))
