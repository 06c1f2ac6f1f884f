"""names.py [SOURCE]: fails if a string in C names a Python package that the tables or the profiles know.

What is known of a package is data, in a row with a source. core/knowledge/packages.h asks for it."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parents[1] / "src"
KEYS = {"package", "packages", "related", "unless", "keyed_by", "packages_agree", "of"}
# A program, a setting of uv's and a package of Debian's.
OTHER_THINGS = ("nvidia-smi", "torch-backend", "cuda-compat")
# In these tables those keys mean something else.
OTHER_TABLES = ("log_messages", "windows_libraries")
# Comments, includes and characters are matched so that their quotes are passed over.
TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|#include[^\n]*|'(?:\\.|[^'\\])+'|"((?:\\.|[^"\\])*)\"""", re.S)


def names_in(value: Any, is_name: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from names_in(item, key in KEYS)
    elif isinstance(value, list):
        for item in value:
            yield from names_in(item, is_name)
    elif is_name and isinstance(value, str):
        yield value


def known_packages() -> re.Pattern[str]:
    """Matches a name as a word, and the start of a pattern such as nvidia-* as the start of one."""
    paths = [*SOURCE.glob("core/knowledge/profiles/*.json"), *SOURCE.glob("core/knowledge/tables/*.json")]
    choices = set()
    for name in names_in([json.loads(path.read_text()) for path in paths if path.stem not in OTHER_TABLES]):
        start = re.split(r"[*?[]", name)[0]
        if start:
            choices.add(re.escape(start) + ("(?![a-z])" if start == name else ""))
    return re.compile(rf"(?<![A-Za-z0-9_-])(?!{'|'.join(OTHER_THINGS)})({'|'.join(sorted(choices))})")


def problems(source: Path) -> Iterator[str]:
    known = known_packages()
    for path in sorted([*source.rglob("*.[ch]"), *source.rglob("*.cpp")]):
        text = path.read_text()
        for token in TOKEN.finditer(text):
            if found := known.search(token[1] or ""):
                line = text.count("\n", 0, token.start()) + 1
                yield f"{path.relative_to(source)}:{line}: {token[0]} names the package {found[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(problems(Path(sys.argv[1]) if sys.argv[1:] else SOURCE)) or 0)
