"""What people read: the short stack, tables, SARIF, the output file, and the difference of two reports."""

import json
import os
import re

import pytest
from lab import ROOT, SITE, SYMCHECK


def test_the_stack_is_short_unless_all_is_asked_for(lab):
    lab.install_dsl()
    for number in range(200):
        lab.install(f"nvidia-part{number}-cu12", "1.0", {f"nvidia/{number}/x": ""})
    short, whole = (
        lab.run(SYMCHECK, "doctor", "venv", "--no-probe", *more).stdout for more in ([], ["--verbose"])
    )
    assert len(short[short.index("stack") :].split("\n\n")[0].splitlines()) <= 25 < len(whole.splitlines())
    markdown = lab.run(SYMCHECK, "doctor", "venv", "--no-probe", "--format", "markdown").stdout
    for text in (short, whole, markdown):
        assert text.count(SITE) == 1 and "nvidia-cutlass-dsl" in text


def test_a_fleet_is_a_table(lab, gpu_library):
    lab.write("lib/libk.so", gpu_library("sm_90"))
    lab.write(
        "nodes.csv", "host,name,driver_version\nn1,H100,580.95.05\nn2,H200,580.95.05\nold|1,T4,580.95.05\n"
    )
    text = lab.run(SYMCHECK, "scan", "lib", "--target", "nodes.csv", "--format", "markdown").stdout
    assert "| ok | 2 | n1, n2 |" in text and "| 1 | old\\|1 |" in text


def test_sarif_can_hold_only_open_alerts(lab):
    lab.needing("app/a.o", "gone")
    lab.run(SYMCHECK, "scan", "app", "--format", "json", "-o", "old.json")
    lab.needing("app/b.o", "other")
    lab.needing("app/skip.o", "other")
    command = (SYMCHECK, "scan", "app", "--baseline", "old.json", "--exclude", "skip.o", "--format", "sarif")
    every, alerts = (
        json.loads(lab.run(*command, *more).stdout)["runs"][0]["results"] for more in ([], ["--alerts-only"])
    )
    assert len(every) == 3 and [each["level"] for each in alerts] == ["error"] and "b.o" in str(alerts)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_the_old_output_outlasts_a_write_that_fails(lab, link):
    lab.needing("a.o", *[f"gone{number}" for number in range(200)])
    link(lab.write("kept.json", "old"), lab / "out.json")
    command = '"$0" a.o --format json -o out.json'
    assert lab.run("bash", "-c", f"ulimit -f 1; {command}", SYMCHECK).returncode == 2
    assert (lab / "kept.json").read_text() == "old" and len(os.listdir(lab.directory)) == 3
    assert lab.run("bash", "-c", command, SYMCHECK).returncode == 1
    assert json.loads((lab / "kept.json").read_text())["findings"]


def test_two_reports_tell_what_was_lost(lab):
    for name, modules in (("old", ["same", "mended"]), ("new", ["same", "broken"])):
        for module in modules:
            lab.needing(f"{name}/{module}.o", f"for_{module}")
        lab.run(SYMCHECK, "scan", name, "--format", "json", "-o", f"{name}.json")
    answer = lab.ask("diff", "old.json", "new.json")
    assert len(answer.errors) == 1 and "broken.o" in answer.said("regression")
    assert len(answer.data["gone"]) == 1 and "mended.o" in answer.data["gone"][0]
    assert lab.ask("diff", "old.json", "old.json").status == 0
    lab.run(SYMCHECK, "snapshot", "--no-probe", "-o", "machine.json")
    assert "not a report" in lab.ask("diff", "old.json", "machine.json").said("bad-input")
    assert lab.ask("diff", "machine.json", "machine.json").status == 0


def test_a_new_warning_fails_a_strict_diff(lab):
    lab.defining("app/a.o", "f")
    lab.run(SYMCHECK, "scan", "app", "--format", "json", "-o", "old.json")
    lab.write("app/kernels.tar", "")
    lab.run(SYMCHECK, "scan", "app", "--format", "json", "-o", "new.json")
    assert [lab.ask("diff", "old.json", "new.json", *more).status for more in ([], ["--strict"])] == [0, 1]


def test_two_support_tables_tell_the_gpus_that_were_lost(lab, gpu_library):
    for name, targets in (("old", ("sm_80", "sm_90")), ("new", ("sm_90",))):
        lab.run(
            SYMCHECK,
            "supports",
            lab.write(f"{name}/libk.so", gpu_library(*targets)),
            "--format",
            "json",
            "-o",
            f"{name}.json",
        )
    assert "sm_80 is not supported" in str(lab.ask("diff", "old.json", "new.json").errors)
    assert lab.ask("diff", "new.json", "old.json").status == 0


def test_a_further_file_with_the_same_fault_is_lost(lab):
    for name, folders in (("old", "a"), ("new", "ab")):
        for folder in folders:
            lab.needing(f"{name}/{folder}/m.o", "gone")
        lab.run(SYMCHECK, "scan", name, "--format", "json", "-o", f"{name}.json")
    assert "b/m.o" in lab.ask("diff", "old.json", "new.json").said("regression")
    lab.run(SYMCHECK, "scan", "absent", "--format", "json", "-o", "none.json")
    assert lab.ask("diff", "old.json", "none.json").status == 2


def test_the_output_replaces_neither_an_input_nor_a_log(lab):
    before = lab.defining("a.o", "f").read_bytes()
    assert (
        lab.run(SYMCHECK, "a.o", "-o", lab.link("b", "a.o")).returncode == 2
        and (lab / "a.o").read_bytes() == before
    )
    lab.write("log", "before\n")
    lab.tool("sh", "-c", '"$0" a.o -o /dev/fd/1 >>log', SYMCHECK)
    assert (lab / "log").read_text().startswith("before\nok")


def test_fail_on_makes_only_the_named_warnings_fail(lab):
    lab.compile("app/libx.so", "void gone(void); void f(void) { gone(); }", "-shared")
    plain = lab.ask("scan", "app", "--lazy")
    (warning,) = (each for each in plain.findings if each["severity"] == "warning")
    assert plain.status == 0
    for names, status in (
        (warning["code"], 1),
        (f"no-kernel-image, {warning['cause_id']}", 1),
        ("no-kernel-image", 0),
        ("no-kernel-imag", 2),
    ):
        assert lab.ask("scan", "app", "--lazy", "--fail-on", names).status == status, names
    failing = ("scan", "app", "--lazy", "--fail-on", warning["code"])
    lab.run(SYMCHECK, *failing, "--format", "policy", "-o", "known.json")
    assert lab.ask(*failing, "--accept", "known.json").status == 0


def test_markdown_fits_a_comment_and_keeps_names_as_text(lab):
    module = lab.needing("m.o", "x" * 40)
    for number in range(300):
        lab.write(f"app/{number}.o", module.read_bytes().replace(b"x" * 40, b"%040d" % number))
    lab.write("nodes.csv", "host,name,driver_version\n<b>@all|x,H100,580.95.05\n")
    scan = ("scan", "app", "--target", "nodes.csv", "--verbose", "--format", "markdown")
    text = lab.run(SYMCHECK, *scan).stdout
    assert text.startswith("## symcheck failed") and len(text) < 65536 and text.count("```") == 2
    assert r"| \<b\>\@all\|x |" in text


def test_no_fix_is_printed_twice_and_old_gpus_share_a_line(lab, gpu_library):
    lab.write("app/libk.so", gpu_library("sm_80"))
    rows = [line for line in lab.tool(SYMCHECK, "supports", "app").splitlines() if line.startswith("sm_")]
    assert rows[0].startswith("sm_75") and "and all older" in rows[0] and rows[1].startswith("sm_80")
    text = lab.run(SYMCHECK, "scan", "app", "--arch", "A100", "--driver", "535,550").stdout
    fixes = [line for line in text.splitlines() if line.startswith("fix:")]
    assert fixes and len(set(fixes)) == len(fixes)


def test_no_template_of_a_fix_runs_past_two_lines():
    """With its longest choices, and 16 characters for each fact. A line of a report has 110."""

    def longest(template):
        return max(template.split("||"), key=len)

    files = [*ROOT.glob("src/**/causes.json"), *ROOT.glob("src/core/knowledge/*/*.json")]
    fixes = [
        json.loads(fix) for path in files for fix in re.findall(r'"fix": ("(?:\\.|[^"])*")', path.read_text())
    ]
    assert len(fixes) > 100
    for fix in fixes:
        text, count = re.sub(r"\{[^?}][^}]*\}", "x" * 16, re.sub(r"\{\?\w+\}", "", fix)), 1
        while count:
            text, count = re.subn(r"\[\[((?:(?!\[\[).)*?)\]\]", lambda choices: longest(choices[1]), text)
        assert len("fix:   " + longest(text)) <= 2 * 110, fix


def test_bad_input_leaves_the_earlier_report(lab):
    report = lab.write("main.json", "earlier")
    process = lab.run(SYMCHECK, "scan", ".", "--target", "typo.csv", "--format", "json", "-o", report)
    assert process.returncode == 2 and "typo.csv" in process.stderr and report.read_text() == "earlier"
