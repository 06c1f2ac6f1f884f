#!/usr/bin/env python3
"""compile.py HEADER SOURCE DEPFILE PROFILE...: writes the tables and the profiles as constant sc_values.

A check then pays nothing at start-up for what it does not look at."""

import json
import sys
from pathlib import Path
from typing import Any


class Writer:
    def __init__(self) -> None:
        self.lines = ['#include "core/knowledge/tables.h"']
        self.names: dict[str, str] = {}

    def fields(self, value: Any) -> str:
        if isinstance(value, str):
            # C would read "??/" as a trigraph. Unlike a literal, an array that nothing uses is left out.
            literal = json.dumps(value).replace("?", "\\?")
            return ".type = SC_STRING, .text = " + self.constant("char", "[]", literal)
        if isinstance(value, int):
            return (
                f".type = {'SC_BOOLEAN' if isinstance(value, bool) else 'SC_NUMBER'}, .number = {int(value)}"
            )
        if isinstance(value, dict):
            kind, pairs = "SC_OBJECT", [(json.dumps(key), item) for key, item in value.items()]
        else:
            kind, pairs = "SC_ARRAY", [("NULL", item) for item in value]
        members = ", ".join(f"{{{key}, (sc_value *)&{self.node(item)}}}" for key, item in pairs)
        start = "(sc_member *)" + self.constant("sc_member", "[]", f"{{{members}}}") if pairs else "NULL"
        return f".type = {kind}, .members = {{{start}, {len(pairs)}, {len(pairs)}}}"

    def constant(self, kind: str, shape: str, contents: str) -> str:
        if contents not in self.names:
            name = self.names[contents] = f"part{len(self.names)}"
            # GCC would pad each to 32 bytes.
            self.lines.append(f"static const {kind} {name}{shape} __attribute__((aligned(8))) = {contents};")
        return self.names[contents]

    def node(self, value: Any) -> str:
        return self.constant("sc_value", "", f"{{{self.fields(value)}}}")


def rows_of(path: Path) -> list[dict[str, Any]]:
    table = json.loads(path.read_text())
    for row in table["rows"]:
        if row.get("source") not in table["sources"]:
            sys.exit(f'{path}: a row does not name one of the "sources": {row}')
        # A long list is a sixth of the size as one text.
        if column := table.get("as_words"):
            row[column] = " ".join(["", *row.get(column, []), ""])
    return [{**row, "source": table["sources"][row["source"]]} for row in table["rows"]]


def main(header: str, source: str, depfile: str, *profile_names: str) -> None:
    here = Path(__file__).parent
    tables = sorted(here.glob("tables/*.json"))
    profiles = [here / f"profiles/{name}.json" for name in profile_names]
    known = {path.stem: rows_of(path) for path in tables}
    known["profiles"] = [json.loads(path.read_text()) for path in profiles]
    writer = Writer()
    for name, value in known.items():
        fields = writer.fields(value)
        writer.lines.append(f"const sc_value sc_known_{name} = {{{fields}}};")
    Path(source).write_text("\n".join(writer.lines) + "\n")
    inputs = [str(path).replace(" ", "\\ ") for path in (here / "tables", *tables, *profiles)]
    Path(depfile).write_text(f"{header}: {' '.join(inputs)}\n")
    # Left as it is, it causes no rebuild of all that includes it.
    declarations = "".join(f"extern const sc_value sc_known_{name};\n" for name in known)
    if not Path(header).exists() or Path(header).read_text() != declarations:
        Path(header).write_text(declarations)


if __name__ == "__main__":
    main(*sys.argv[1:])
