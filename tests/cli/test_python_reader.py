"""What symcheck reads of Python source and of requirements, held against `ast` and `packaging`."""

import ast
import random
import sysconfig
import warnings
from pathlib import Path

import pytest
from lab import BUILD
from packaging.markers import Marker
from packaging.specifiers import SpecifierSet

PACKAGE = "a.b.c.d.e.f.g.h"


def ask(lab, rows):
    text = "".join("\t".join(map(str, row)) + "\n" for row in rows)
    answers = lab.tool(BUILD / "tests/python-reader", stdin=text, timeout=900).splitlines()
    assert len(answers) == len(rows)
    return answers


def absolute(level, name):
    above = PACKAGE.split(".")[: max(PACKAGE.count(".") + 2 - level, 0)] if level else []
    return ".".join([*above, name] if name else above)


def imports_by_ast(path):
    """Those of its statements, and those that a call with a string may add."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = ast.parse(path.read_bytes())
    found, by_call = set(), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            module = absolute(node.level, node.module)
            found |= {module} | {f"{module}:{alias.name}" for alias in node.names if alias.name != "*"}
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
            name = str(node.args[0].value)
            by_call |= set(absolute(len(name) - len(name.lstrip(".")), name.lstrip(".")).split())
    return found, by_call


def disagreements(lab, paths):
    wrong = []
    for path, answer in zip(paths, ask(lab, [("imports", path, PACKAGE) for path in paths]), strict=True):
        try:
            found, by_call = imports_by_ast(path)
        except (SyntaxError, ValueError):
            continue
        ours = set(answer.split())
        if not found <= ours <= found | by_call:
            wrong.append((path, found - ours, ours - found - by_call))
    return wrong


def test_the_standard_library_is_read_as_ast_reads_it(lab):
    library = Path(sysconfig.get_path("stdlib"))
    paths = [path for path in library.rglob("*.py") if not {"site-packages", "test"} & set(path.parts)]
    assert len(paths) > 500 and disagreements(lab, paths) == []


def test_every_file_of_vllms_environment_is_read_as_ast_reads_it(lab, real):
    paths = sorted(real("vllm").glob("lib/python3*/site-packages/**/*.py"))
    assert len(paths) > 10000 and disagreements(lab, paths) == []


@pytest.mark.parametrize(
    "source",
    [
        "import a\r\nif x:\r\n\timport b\r\n",
        "\ufeffimport a",
        "import a\rimport b\r",
        "x = '''\nimport no\n''' ; import a",
        "x = r'\\'' ; import a",
        "x = f'{y!r:\"^{z}} {{' ; import a",
        "x = f'\\N{DIGIT ONE}{y}' ; import a",
        "class A: import a\nmatch x:\n  case {1: y}: import b\nmatch = 1",
        "if (lambda: 1)(): import a\nwhile lambda: 1: import b",
        "from...import(a as b,c,)\nfrom . \\\n  d import *",
        "def f(a: int = {1: 2}) -> lambda: 1:\n\x0c  import a",
        "try: import a\nexcept* E: import b",
        "import größe",
    ],
)
def test_odd_source(lab, source):
    assert imports_by_ast(lab.write("m.py", source))[0] and disagreements(lab, [lab / "m.py"]) == []


def test_an_f_string_of_python_3_12_may_hold_its_own_quotes(lab):
    path = lab.write("m.py", 'x = f"{y["import no"]}{f"{1}"}"\nimport a')
    assert ask(lab, [("imports", path, "")])[0].split() == ["a"]


@pytest.mark.parametrize("source", ["x = '", "x = (", "(" * 300 + ")" * 300])
def test_what_is_not_python_is_known_for_it(lab, source):
    assert ask(lab, [("imports", lab.write("m.py", source), "")]) == ["broken"]


def random_version(pick, local=True):
    parts = [
        pick(["", "", "", "1!"]),
        ".".join(pick("0112") for _ in range(pick([1, 2, 2, 3]))),
        pick(["", "", "", "a1", "b2", "rc1", ".RC0", "-alpha.2"]),
        pick(["", "", "", ".post1", "-2", ".rev0"]),
        pick(["", "", "", ".dev0", "dev3"]),
        pick(["", "", "+cpu", "+cu124", "+CU124", "+1.02"]) if local else "",
    ]
    return "".join(parts)


def random_clause(pick):
    relation = pick(["==", "!=", "<", "<=", ">", ">=", "~=", "==*", "!=*"])
    if relation.endswith("*"):
        return f"{relation[:2]}{pick(['', '', '1!'])}{pick(['1', '1.0', '1.1', '2.0.0'])}.*"
    if relation == "~=":
        return f"~={pick('012')}.{pick('01')}{pick(['', '.1', '.1rc1', '.post1'])}"
    return relation + random_version(pick, local=relation in ("==", "!="))


def test_versions_agree_with_packaging(lab):
    pick = random.Random(440).choice
    cases = [
        (random_version(pick), ",".join(random_clause(pick) for _ in range(pick([1, 1, 2]))))
        for _ in range(20000)
    ]
    answers = ask(lab, [("version", *case) for case in cases])
    expected = [str(int(SpecifierSet(clauses).contains(version, True))) for version, clauses in cases]
    assert [case for case, a, b in zip(cases, answers, expected, strict=True) if a != b][:10] == []


def random_marker(pick, depth=0):
    if depth < 3 and pick([True, False]):
        joined = pick([" and ", " or "]).join(random_marker(pick, depth + 1) for _ in range(2))
        return pick(["({})", "{}"]).format(joined)
    variable, relations, values = pick(
        [
            ("python_version", ["<", "<=", "==", "!=", ">", ">=", "in"], ["3.9", "3.11", "3.12"]),
            ("python_full_version", ["<", "<=", "==", "!=", ">", ">=", "~="], ["3.11.3", "3.11.7", "3.11"]),
            ("sys_platform", ["==", "!=", "in", "not in"], ["linux", "win32", "linux darwin", "lin"]),
            ("platform_machine", ["==", "!=", "in", "not in"], ["x86_64", "aarch64", "x86_64 AMD64"]),
            ("platform_python_implementation", ["==", "!="], ["CPython", "PyPy"]),
            ("os.name", ["==", "!="], ["posix", "nt"]),
            ("extra", ["==", "!="], ["cuda-12", "CUDA_12", "test"]),
        ]
    )
    sides = [variable, pick(["'{}'", '"{}"']).format(pick(values))]
    return f" {pick(relations)} ".join(pick([sides, sides, sides[::-1]]))


def test_markers_agree_with_packaging(lab):
    pick = random.Random(508).choice
    markers = [random_marker(pick) for _ in range(5000)]
    values = {"python_version": "3.11", "python_full_version": "3.11.7", "extra": "cuda-12"}
    values |= {"platform_machine": "x86_64"}
    answers = ask(lab, [("marker", "3.11.7", "cuda-12", marker) for marker in markers])
    expected = [str(int(Marker(marker).evaluate(values))) for marker in markers]
    assert [marker for marker, a, b in zip(markers, answers, expected, strict=True) if a != b][:10] == []
