#!/usr/bin/env python3
"""compile.py OUTPUT FILE...: writes the shipped tables and profiles as constant sc_value trees.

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

    def export(self, name: str, value: Any) -> None:
        fields = self.fields(value)
        self.lines.append(f"const sc_value sc_known_{name} = {{{fields}}};")


def rows_of(path: Path) -> list[dict[str, Any]]:
    table = json.loads(path.read_text())
    for row in table["rows"]:
        if row.get("source") not in table["sources"]:
            sys.exit(f'{path}: a row does not name one of the "sources": {row}')
        # A long list is a sixth of the size as one text.
        if column := table.get("as_words"):
            row[column] = " ".join(["", *row.get(column, []), ""])
    return [{**row, "source": table["sources"][row["source"]]} for row in table["rows"]]


def main(output: Path, *paths: Path) -> None:
    writer = Writer()
    writer.export(
        "profiles", [json.loads(path.read_text()) for path in paths if path.parent.name == "profiles"]
    )
    for path in paths:
        if path.parent.name == "tables":
            writer.export(path.stem, rows_of(path))
    output.write_text("\n".join(writer.lines) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
