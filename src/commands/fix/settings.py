"""settings.py DIRECTORY WHOSE PREFIX LOCK: prints, as JSON, those of the user's settings that uv is given.

They are the indexes, credentials, certificates, cache and constraints. WHOSE says whose indexes count: "uv",
"pip", or "either", which takes pip's unless uv's name one. PREFIX and LOCK may be empty.
"""

from __future__ import annotations

import configparser
import importlib
import json
import os
import re
import site
import sys
from pathlib import Path
from typing import Any

# For each variable of uv's: its key in uv's files, its key in pip's, and what separates a list.
INDEXES = {
    "UV_DEFAULT_INDEX": ("", "", ""),
    "UV_INDEX": ("", "", " "),
    "UV_INDEX_URL": ("index-url", "index-url", ""),
    "UV_EXTRA_INDEX_URL": ("extra-index-url", "extra-index-url", " "),
    "UV_FIND_LINKS": ("find-links", "find-links", ","),
    "UV_NO_INDEX": ("no-index", "no-index", ""),
    "UV_TORCH_BACKEND": ("torch-backend", "", ""),
}
OTHERS = {
    "UV_INDEX_STRATEGY": ("index-strategy", "", ""),
    "UV_CONSTRAINT": ("", "constraint", " "),
    "UV_EXCLUDE_NEWER": ("exclude-newer", "", ""),
    "UV_KEYRING_PROVIDER": ("keyring-provider", "", ""),
    "UV_INSECURE_HOST": ("allow-insecure-host", "trusted-host", " "),
    "UV_NATIVE_TLS": ("native-tls", "", ""),
    "UV_SYSTEM_CERTS": ("system-certs", "", ""),
    "SSL_CERT_FILE": ("", "cert", ""),
    "SSL_CLIENT_CERT": ("", "client-cert", ""),
    "HTTP_PROXY": ("http-proxy", "proxy", ""),
    "HTTPS_PROXY": ("https-proxy", "proxy", ""),
    "NO_PROXY": ("no-proxy", "", ","),
    "UV_OFFLINE": ("offline", "", ""),
    "UV_CACHE_DIR": ("cache-dir", "", ""),
    "UV_NO_CACHE": ("no-cache", "", ""),
}
INHERITED = re.compile("UV_(INDEX_.*_(USERNAME|PASSWORD)|CREDENTIALS_DIR|TLS_CA_STORE|HTTP_.*)")
SETTINGS, TRUE = {**INDEXES, **OTHERS}, ("1", "true", "yes", "on", "y", "t")
directory, whose, prefix, lock_path = Path(sys.argv[1]), *sys.argv[2:]
user = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
variables: dict[str, str] = {}
constraints: list[str] = []


def read_toml(path: Path) -> Any:
    if not os.path.isfile(path):
        return {}
    # Before 3.11, Python has a parser only inside pip.
    sys.path += site.getsitepackages([sys.base_prefix, prefix])
    try:
        parser = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli")
        return parser.loads(path.read_text("utf-8-sig"))
    except (ImportError, OSError, ValueError) as error:
        sys.exit(f"{path} cannot be read: {error}")


def put(name: str, value: Any, beside: Path = Path()) -> None:
    """The strongest source is read first. Its value wins, or is the first of a list."""
    for each in value if isinstance(value, list) else [value] if value not in (None, "") else []:
        is_path = name in ("UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS") and "://" not in str(each)
        text = str(each).lower() if isinstance(each, bool) else str(beside / str(each) if is_path else each)
        if name not in variables:
            variables[name] = text
        elif SETTINGS[name][2]:
            variables[name] += SETTINGS[name][2] + text


def uv_table_of(project: Any) -> Any:
    return project.get("tool", {}).get("uv", {})


def uv_tables() -> list[tuple[Any, Path]]:
    """In the order of uv's page "Configuration files", each with its directory."""
    named = Path(os.environ.get("UV_CONFIG_FILE", ""))
    if named.name or os.environ.get("UV_NO_CONFIG", "").lower() in TRUE:
        return [(read_toml(named), named.absolute().parent)]
    tables = []
    for places in ([directory, *directory.parents], [user / "uv"], [Path("/etc/xdg/uv"), Path("/etc/uv")]):
        for place in places:
            table = read_toml(place / "uv.toml") or uv_table_of(read_toml(place / "pyproject.toml"))
            if table:
                tables.append((table, place))
                break
    return tables


def read_uv() -> None:
    wanted = OTHERS if whose == "pip" else SETTINGS
    for name, value in os.environ.items():
        if value and (name in wanted or INHERITED.fullmatch(name)):
            variables[name] = value
    for top, place in uv_tables():
        for table in (top.get("pip", {}), top):
            for name, (key, _, _) in wanted.items():
                put(name, table.get(key), place)
        constraints.extend(top.get("constraint-dependencies", []) if whose != "pip" else [])
        for index in top.get("index", []) if whose != "pip" else []:
            url = index["url"] if "://" in index["url"] else str(place / index["url"])
            named = f"{index['name']}={url}" if "name" in index else url
            if index.get("explicit") or (index.get("default") and "UV_INDEX_URL" in variables):
                continue
            if index.get("format") == "flat":
                put("UV_FIND_LINKS", url)
            else:
                put("UV_DEFAULT_INDEX" if index.get("default") else "UV_INDEX", named)


def read_pip() -> None:
    """In the order of pip's page "Configuration": a later value replaces an earlier one."""
    named, files = os.environ.get("PIP_CONFIG_FILE", ""), configparser.RawConfigParser()
    of_user = [] if os.path.isfile(named) else [os.path.expanduser("~/.pip/pip.conf"), f"{user}/pip/pip.conf"]
    if named != os.devnull:
        files.read(["/etc/xdg/pip/pip.conf", "/etc/pip.conf", *of_user, f"{prefix}/pip.conf", named])
    pairs = [pair for section in ("global", "install") if section in files for pair in files.items(section)]
    pairs += [(name[len("PIP_") :], value) for name, value in os.environ.items() if name.startswith("PIP_")]
    values = {key.lower().replace("_", "-"): value for key, value in pairs}
    for name, (_, key, _) in SETTINGS.items():
        words = values.get(key, "").split()
        # pip passes over a directory of wheels that is not there, and uv stops.
        put(name, [each for each in words if key != "find-links" or "://" in each or os.path.exists(each)])


def listed(project: Any) -> list[tuple[str, str, str]]:
    """Each requirement's name and versions, and the option with which `uv add` edits its list."""
    own = project.get("project", {})
    lists = [("", own.get("dependencies", []))]
    lists += [(f"--optional={key}", each) for key, each in own.get("optional-dependencies", {}).items()]
    lists += [(f"--group={key}", each) for key, each in project.get("dependency-groups", {}).items()]
    matches = [
        (re.match(r"\s*([\w.-]+)\s*(?:\[.*?\])?([^;@]*)", str(line)), option)
        for option, lines in lists
        for line in lines
    ]
    return [(normal(each[1]), re.sub(r"[\s()]", "", each[2]), option) for each, option in matches if each]


def unlocked(lock: Any) -> list[str]:
    """What the projects of a uv.lock require, and did not when it was written."""
    found = []
    for package in lock.get("package", []):
        source, metadata = package.get("source", {}), package.get("metadata", {})
        place = source.get("virtual") or source.get("editable")
        lists = [metadata.get("requires-dist", []), *metadata.get("requires-dev", {}).values()]
        known = [(each["name"], each.get("specifier")) for lines in lists for each in lines]
        for name, versions, _ in listed(read_toml(directory / place / "pyproject.toml") if place else {}):
            # A requirement with a source of its own is recorded without its versions.
            olds = [old for each, old in known if each == name]
            if all(old and {*old.split(",")} != {*versions.split(",")} for old in olds):
                found.append(name + versions)
    return found


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def main() -> None:
    read_uv()
    if whose == "pip" or (whose == "either" and not variables.keys() & INDEXES):
        read_pip()
    lock = read_toml(Path(lock_path))
    project = read_toml(directory / "pyproject.toml") if lock_path else {}
    conflicts = [each for group in lock.get("conflicts", []) for part in group for each in part.items()]
    parts = [("extra", lock.get("extras", [])), ("group", lock.get("dependency-groups", []))]
    answer = {
        "options": ["--no-index"] if variables.pop("UV_NO_INDEX", "").lower() in TRUE else [],
        "constraint_files": variables.pop("UV_CONSTRAINT", "").split(),
        "constraints": constraints,
        "variables": variables,
        "python": lock.get("requires-python", "").replace(" ", ""),
        "parts": [f"--{kind}={name}" for kind, names in parts for name in names],
        "conflicts": sorted({f"{kind}={name}" for kind, name in conflicts if kind != "package"}),
        "unlocked": unlocked(lock),
        "required": [name + versions for name, versions, _ in listed(project) if versions],
        "sources": [normal(name) for name in uv_table_of(project).get("sources", {})],
    }
    lists: dict[str, list[str]] = {}
    for name, _, option in listed(project):
        lists.setdefault(name, []).append(option)
    print(json.dumps({**answer, "lists": lists} if "project" in project else answer))


try:
    main()
except (AttributeError, KeyError, TypeError, ValueError, configparser.Error) as error:
    sys.exit(f"the settings of uv or pip, or the lock, are not as they should be: {type(error).__name__}")
