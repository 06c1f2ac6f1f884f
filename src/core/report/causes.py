#!/usr/bin/env python3
"""Turns the catalogue of causes into C and into docs, and checks its templates against the source.

A causes.json lies beside the rules that report its causes. Each row becomes the constant sc_cause_NAME. Its
id is its name with hyphens, unless it gives one. "like" takes all else that it does not give from
another row. A row without a message is laid over a finding, to explain it. report.h describes the texts.

causes.py c HEADER SOURCE
causes.py check STAMP FILE...
causes.py docs
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TEXTS = ("message", "cause", "fix", "details")
FIELD = re.compile(r"\{(\??)(--[a-z_]+|\w+)(:\w+|#[\w ]+|\|[^{}|]*\|[^{}|]*)?\}")
STYLES = set(re.findall(r'sc_equal\(style, "(:\w+)"\)', (HERE / "template.c").read_text()))
Cause = dict[str, Any]


def read_causes() -> dict[str, Cause]:
    written: dict[str, Cause] = {}
    for path in sorted(HERE.parents[1].rglob("causes.json")):
        written |= json.loads(path.read_text())

    def whole(row: Cause) -> Cause:
        return whole(written[row["like"]]) | row if "like" in row else row

    causes = {}
    for name, row in written.items():
        causes[name] = whole(row) | {"id": row.get("id", name.replace("_", "-"))}
        causes[name]["details"] = "\n".join(causes[name].get("details") or []) or None
    return causes


def log_rows() -> list[Cause]:
    rows = json.loads((HERE.parent / "knowledge/tables/log_messages.json").read_text())["rows"]
    return [row for row in rows if "id" in row]


def write_c(header: Path, source: Path) -> None:
    def literal(text: str | None) -> str:
        return json.dumps(text, ensure_ascii=False).replace("??", "?\\?") if text else "NULL"

    def constant(code: str) -> str:
        return "SC_" + code.upper().replace("-", "_")

    causes = read_causes()
    codes = sorted({row["code"] for row in (*causes.values(), *log_rows()) if "code" in row})
    ids = {cause["id"] for cause in causes.values() if cause["id"]} | {
        f"log-{row['id']}" for row in log_rows()
    }
    declarations = [
        "#pragma once",
        f"typedef enum {{{', '.join(map(constant, codes))}, SC_CODE_COUNT}} sc_code;",
    ]
    definitions = ['#include "core/report/finding.h"']
    for name, texts in (("sc_names_of_codes", codes), ("sc_ids_of_causes", sorted(ids))):
        declarations.append(f"extern const char *const {name}[]; /* ends with NULL */")
        definitions.append(f"const char *const {name}[] = {{{', '.join(map(literal, texts))}, NULL}};")
    for name, cause in causes.items():
        members = [literal(cause["id"]), constant(cause.get("code", "code-count"))]
        members += [literal(cause.get(key)) for key in TEXTS]
        declarations.append(f"extern const struct sc_cause sc_cause_{name};")
        definitions.append(f"const sc_cause sc_cause_{name} = {{{', '.join(members)}}};")
    header.write_text("\n".join(declarations) + "\n")
    source.write_text("\n".join(definitions) + "\n")


def template_problems(template: str, facts: set[str]) -> list[str]:
    problems = []
    for _, name, style in FIELD.findall(template):
        if name not in facts and not name.startswith("--"):
            problems.append(f"no rule gives the fact {name}")
        if style.startswith(":") and style not in STYLES:
            problems.append(f"{style} is no style")
    rest = FIELD.sub("", template)
    if "{" in rest or rest.count("[[") != rest.count("]]"):
        problems.append("its braces or brackets do not pair")
    return problems


def problems_in(source: str) -> list[str]:
    """A misspelt fact would drop a sentence in silence, so each must be both given and used."""
    causes = read_causes()
    given = set(re.findall(r'\{"(\w+)",', source)) | {"subject", "_details", "_checked"}
    templates = [(name, cause.get(key) or "") for name, cause in causes.items() for key in TEXTS]
    problems = [f"{name}: {each}" for name, text in templates for each in template_problems(text, given)]
    problems += [
        f"{name}: no rule reports it" for name in causes if not re.search(rf"sc_cause_{name}\b", source)
    ]
    asked = set(re.findall(r'sc_fact_of\([^,]+, "(\w+)"\)', source))
    used = asked | {name for _, name, _ in FIELD.findall(source + "".join(text for _, text in templates))}
    problems += [f"no rule gives the fact {name}" for name in sorted(asked - given)]
    hidden = set(re.findall(r'\{"(_[a-z]\w+)",', source))
    return problems + [f"no template uses the fact {name}" for name in sorted(hidden - used)]


def plain(template: str) -> str:
    """The last choice, without the optional parts, and with each fact as its name."""
    while "[[" in template:
        template = re.sub(
            r"\[\[((?:(?!\[\[).)*?)\]\]", lambda m: m[1].rpartition("||")[2] * ("||" in m[1]), template
        )
    text = template.rpartition("||")[2].replace("*", "\\*").replace("_", "\\_")
    return re.sub(r"\{(\??)(?:\\_)?([^}:#|]+)([^}]*)\}", show_field, text).replace("|", "\\|")


def show_field(field: re.Match[str]) -> str:
    silent, name, style = field.groups()
    if silent or style.startswith("|"):
        return style.rpartition("|")[2]
    return f"`{name}`" if name.startswith("--") else f"*{name}*"


def docs() -> str:
    rows = {}
    for cause in read_causes().values():
        said = [plain(cause[key]) for key in ("message", "cause") if cause.get(key)]
        if cause["id"]:
            rows[cause.get("code", "that of the failure"), cause["id"]] = ": ".join(filter(None, said))
    for row in log_rows():
        message = row.get("message", "a finding in a log")
        rows[row.get("code", "that of the failure"), f"log-{row['id']}"] = plain(message)
    lines = [
        "# Cause ids",
        "",
        "Each finding has a `cause_id` in JSON, which never changes its meaning. "
        "[Findings](findings.md) describes the codes.",
        "A finding from a snapshot of format 1 has the id `recorded-in-snapshot`.",
        "`src/core/report/causes.py docs` writes this page from the files `causes.json` in `src`.",
        "",
        "| Code | Cause id | What it says |",
        "|---|---|---|",
    ]
    lines += [f"| {code} | `{name}` | {text} |" for (code, name), text in sorted(rows.items())]
    return "\n".join(lines)


def main(action: str, *paths: Path) -> None:
    if action == "c":
        write_c(*paths)
    elif action == "docs":
        print(docs())
    elif problems := problems_in("".join(path.read_text() for path in paths[1:] if path.suffix == ".c")):
        sys.exit("\n".join(f"causes.json: {problem}" for problem in problems))
    else:
        paths[0].touch()


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
