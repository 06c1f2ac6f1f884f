"""Usage, exit codes and output formats."""

import json
import os
import pty
import re
import subprocess

import jsonschema
import pytest
from lab import MODULE, ROOT, RUNTIME, SYMCHECK

HOSTILE = b"bad\x1b[2Jname\xff\xc2\x9b"


def schema(name):
    return json.loads((ROOT / f"docs/schemas/{name}.schema.json").read_text())


@pytest.fixture
def hostile(lab):
    plain = "x" * len(HOSTILE)
    return lab.write("m\x07.o", lab.needing("m.o", plain).read_bytes().replace(plain.encode(), HOSTILE))


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--bogus"],
        ["absent.o"],
        [ROOT / "README.md"],
        [ROOT],
        [MODULE, "--format", "xml"],
        [MODULE, "-L"],
        [MODULE, "--arch", "hopper"],
        [MODULE, "--arch", ""],
        [MODULE, "--driver", "new"],
        [MODULE, "--prefix", "absent"],
        [MODULE, "--sysroot", "absent"],
        [MODULE, "--target", "absent"],
        [MODULE, "--target", "."],
        [MODULE, "--timeout", "0"],
        [MODULE, "--probe", "--driver", "12.6"],
        [MODULE, "--pid", "1"],
        ["scan"],
        ["scan", "absent"],
        ["snapshot"],
        ["diff", "one"],
        ["doctor", "venv"],
        ["doctor", "--pid", "x"],
        ["doctor", "--pid", "4194305"],
        ["explain", "no-such-code"],
        ["explain", "."],
        ["run"],
    ],
    ids=str,
)
def test_wrong_usage_and_unreadable_input_exit_with_2_and_say_why(lab, arguments):
    process = lab.run(SYMCHECK, *arguments)
    assert (process.returncode, process.stdout) == (2, "") and len(process.stderr) > 20


def test_a_missing_library_directory_is_a_finding(lab):
    answer = lab.ask(MODULE, RUNTIME.parent, "absent/lib")
    assert (answer.status, answer.codes()) == (1, {"library-not-found"})


def test_help_names_every_option_and_so_do_the_manual_and_the_completions(lab):
    options = re.findall(r'^ *\{"([a-z-]+)", (?:0|\'.\'),', (ROOT / "src/cli/arguments.c").read_text(), re.M)
    texts = [lab.tool(SYMCHECK, "--help"), (ROOT / "docs/symcheck.1").read_text().replace("\\-", "-")]
    complete = '. "$0"; COMP_WORDS=(symcheck "$@"); COMP_CWORD=$#; _symcheck; echo "${COMPREPLY[@]}"'
    bash = ("bash", "-c", complete, ROOT / "src/cli/completions/symcheck.bash")
    lab.env["PATH"] = f"{SYMCHECK.parent}:{lab.env['PATH']}"
    texts.append(lab.tool(*bash, "--"))
    assert len(options) > 20 and lab.tool(*bash, "doctor", "--pi") == "--pid\n" != lab.tool(
        *bash, "scan", "--pi"
    )
    assert [name for name in options for text in texts if f"--{name}" not in text] == []
    assert re.fullmatch(r"symcheck \d+\.\d+\.\d+\n", lab.tool(SYMCHECK, "--version"))


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_is_for_terminals(lab, variables, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([SYMCHECK, MODULE], stdout=theirs, env=lab.env | variables)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    assert "\x1b" not in lab.run(SYMCHECK, MODULE).stdout


def test_hostile_names_stay_text(lab, hostile):
    for form in ("text", "json", "sarif"):
        text = subprocess.run([SYMCHECK, hostile, "--format", form], capture_output=True).stdout.decode()
        assert "bad" in text and not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
        assert form == "text" or json.loads(text)


def test_reports_and_snapshots_fit_their_schemas(lab, hostile):
    lab.install_dsl()
    lab.env |= {"VIRTUAL_ENV": str(lab / "venv"), "LD_LIBRARY_PATH": str(lab.driver())}
    (lab / "fleet").mkdir()
    questions = [
        ["snapshot", "-o", "fleet/a.json"],
        [hostile],
        [MODULE, "--why", "_cudaSetDevice", "--probe"],
        ["absent.o"],
        [MODULE, "--target", "fleet"],
        ["scan", "."],
        ["doctor"],
        ["doctor", "--pid", os.getpid()],
        ["diff", "fleet/a.json", ROOT / "tests/stored/snapshot-1.json"],
        ["explain", "-"],
    ]
    for arguments in questions:
        jsonschema.validate(lab.ask(*arguments).data, schema("report"))
    jsonschema.validate(json.loads((lab / "fleet/a.json").read_text()), schema("snapshot"))


def test_sarif_fits_the_official_schema(lab, hostile, real):
    official = json.loads((real("sarif") / "sarif-schema-2.1.0.json").read_text())
    policy = lab.write(
        "policy.json", '{"policy": 1, "accept": [{"code": "entry-not-found", "subject": "*", "reason": "r"}]}'
    )
    for arguments in (
        [hostile, "--entry", "x", "--accept", policy],
        [MODULE, "-L", RUNTIME],
        ["absent.o"],
        ["doctor"],
    ):
        jsonschema.validate(json.loads(lab.run(SYMCHECK, *arguments, "--format", "sarif").stdout), official)


def test_a_known_finding_is_accepted_by_code_and_subject(lab):
    lab.needing("known.o", "absent")
    lab.needing("other.o", "absent")
    rule = {"code": "unresolved-symbol", "subject": "known.o", "reason": "the executor patches it in"}
    policy = lab.write("policy.json", json.dumps({"policy": 1, "accept": [rule]}))
    answer = lab.ask("known.o", "--accept", policy, "--strict")
    assert (answer.status, answer.findings[0]["accepted"]) == (0, rule["reason"])
    result = json.loads(lab.tool(SYMCHECK, "known.o", "--accept", policy, "--format", "sarif"))["runs"][0][
        "results"
    ][0]
    assert (result["ruleId"], result["suppressions"][0]["justification"]) == (rule["code"], rule["reason"])
    assert lab.ask("other.o", "--accept", policy).status == 1
    for change in ({"reason": " "}, {"code": "unresolved"}, {"subjet": "x"}):
        lab.write("policy.json", json.dumps({"policy": 1, "accept": [rule | change]}))
        assert lab.ask("known.o", "--accept", policy).status == 2


def test_every_code_has_a_page_and_every_page_a_code(lab):
    rows = [*ROOT.glob("src/**/causes.json"), ROOT / "src/core/knowledge/tables/log_messages.json"]
    codes = sorted({code for path in rows for code in re.findall(r'"code": "(.+?)"', path.read_text())})
    assert codes == sorted(re.findall(r"^## (.+)$", (ROOT / "docs/findings.md").read_text(), re.M))
    assert all(lab.tool(SYMCHECK, "explain", code).startswith(f"## {code}\n") for code in codes)


def test_output_that_is_lost_is_a_failure(lab):
    command = [SYMCHECK, MODULE, "-L", RUNTIME]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.DEVNULL).returncode == 2
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command, stdout=writer, stderr=subprocess.DEVNULL).returncode == 2


def test_a_written_policy_accepts_todays_findings_and_no_later_one(lab):
    for name in ("a", "b[1]"):
        lab.needing(f"tree/{name}.o", "absent")
    assert lab.run(SYMCHECK, "scan", "tree", "--format", "policy", "-o", "known.json").returncode == 1
    assert lab.ask("scan", "tree", "--accept", "known.json").status == 0
    lab.needing("tree/c.o", "absent")
    assert lab.ask("scan", "tree", "--accept", "known.json").status == 1

    extend = ["--accept", "known.json", "--format", "policy", "-o", "known.json"]
    assert lab.run(SYMCHECK, "scan", "nowhere", *extend).returncode == 2
    assert len(json.loads((lab / "known.json").read_text())["accept"]) == 2
    lab.run(SYMCHECK, "scan", "tree", *extend)
    assert len(json.loads((lab / "known.json").read_text())["accept"]) == 3
    assert lab.ask("scan", "tree", "--accept", "known.json").status == 0


def test_quiet_prints_only_a_failure_and_output_takes_any_report(lab):
    lab.needing("bad.o", "absent")
    assert lab.tool(SYMCHECK, MODULE, "-L", RUNTIME, "-q") == ""
    printed = lab.run(SYMCHECK, "bad.o", "-q").stdout
    assert "error[unresolved-symbol]" in printed
    written = lab.run(SYMCHECK, "bad.o", "-o", "report.txt")
    assert (written.returncode, written.stdout, (lab / "report.txt").read_text()) == (1, "", printed)
    refused = lab.run(SYMCHECK, "bad.o", "-o", "nowhere/report.txt")
    assert refused.returncode == 2 and "nowhere/report.txt" in refused.stderr


def test_sarif_has_what_code_scanning_needs(lab):
    def sarif(name):
        lab.needing(name, "absent")
        return json.loads(lab.run(SYMCHECK, name, "--format", "sarif").stdout)["runs"][0]

    runs = [sarif(name) for name in ("a.o", "a.o", "b.o")]
    first, again, other = (run["results"][0]["partialFingerprints"] for run in runs)
    assert first == again != other
    (rule,) = runs[0]["tool"]["driver"]["rules"]
    assert rule["fullDescription"]["text"].startswith("A module or a library needs symbols")
    assert runs[0]["results"][0]["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a.o"},
        "region": {"startLine": 1},
    }


@pytest.mark.parametrize("command", ["check", "scan", "doctor", "snapshot", "diff", "explain", "run"])
def test_each_command_has_help_of_its_own(lab, command):
    text = lab.tool(SYMCHECK, command, "--help")
    assert "examples:\n  symcheck " in text and ("--pid N" in text) == (command == "doctor")
    listed = re.findall(r"^  (?:-., )?(--[a-z-]+)", text, re.M)
    refused = [name for name in listed if "not take" in lab.run(SYMCHECK, command, name, "1", "-h").stderr]
    assert listed and not refused


def test_a_report_that_cannot_be_written_leaves_the_earlier_one(lab):
    earlier = lab.write("report.json", "earlier")
    failed = lab.run("sh", "-c", f"ulimit -f 1; exec {SYMCHECK} {MODULE} --format json -o report.json")
    assert failed.returncode == 2 and earlier.read_text() == "earlier"
    assert [path.name for path in earlier.parent.glob("report*")] == ["report.json"]
