"""Seeded random graphs of libraries, objects and archives, judged by symcheck and by the real linkers.

graphs.py FIRST COUNT    runs those seeds of both kinds, and prints each disagreement
"""

import os
import random
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from lab import LOAD_AND_CALL, OPENER, Lab, as_aarch64, drop_section_headers, find_tool

FUNCTIONS = [f"f{number}" for number in range(7)]
SYMBOLS = [*FUNCTIONS, "d0", "d1"]
DIRECTORIES = ["a", "b", "c"]
JITLINK = find_tool("llvm-jitlink-19", "llvm-jitlink-22", "llvm-jitlink")
NO_STACK = '.section .note.GNU-stack,"",@progbits\n'

STATIC_TLS = '.text\nmov own@GOTTPOFF(%rip),%rax\n.section .tbss,"awT",@nobits\nown: .zero {}\n'
# What the loader may refuse a library for, each beside a form that it takes: assembly, and flags for ld.
ODDITIES = [
    (STATIC_TLS.format(64), []),
    (STATIC_TLS.format(100_000), []),
    ("", ["-z", "nodlopen"]),
    ("", ["-z", "execstack"]),
    ("", ["-z", "x86-64-v2"]),
    ("", ["-z", "x86-64-v4"]),
    ("", ["-z", "max-page-size=0x200000"]),
    (".data\n.balign 8\nhere: .quad here\n", ["-z", "pack-relative-relocs"]),
    ("", ["--auxiliary", "libabsent.so"]),
    ("", ["--filter", "libabsent.so"]),
]


def definition(name, kind="globl", value=0, calls=()):
    """Assembly for a variable, or for a function that returns its value plus those of its callees."""
    is_data = name.startswith("d")
    section = (
        f'.section .text.{name},"axG",@progbits,{name},comdat'
        if kind == "comdat"
        else ".data"
        if is_data
        else ".text"
    )
    types = {"ifunc": "gnu_indirect_function", "unique": "gnu_unique_object"}
    lines = [section, f".{'weak' if kind in ('weak', 'comdat') else 'globl'} {name}"]
    lines += [f".{kind} {name}"] if kind in ("hidden", "protected") else []
    lines += [f".type {name},@{types.get(kind, 'object' if is_data else 'function')}", f"{name}:"]
    if is_data:
        return "\n".join([*lines, f".long {value}", f".size {name},4\n"])
    lines += ["push %rbx", f"mov ${value},%ebx"]
    for callee in calls:
        use = "mov (%rax),%eax" if callee.startswith("d") else "call *%rax"
        lines += [f"mov {callee}@GOTPCREL(%rip),%rax", "test %rax,%rax", "jz 1f", use, "add %eax,%ebx", "1:"]
    return "\n".join([*lines, "mov %ebx,%eax", "pop %rbx", "ret\n"])


def assemble(lab, name, text):
    lab.tool("as", "-o", name, stdin=text + NO_STACK)
    return name


class LibraryGraph:
    """Libraries in several copies, each a little unlike the one that its users were linked against."""

    def __init__(self, lab, seed):
        self.lab, self.random = lab, random.Random(seed)
        self.names = [f"lib{number}.so" for number in range(self.random.randint(2, 5))]
        self.interfaces = {}
        for name in self.names:
            versions = self.random.choice([[None], [None], ["V1"], ["V1", "V2"]])
            self.interfaces[name] = {
                symbol: self.random.choice(versions) for symbol in self.some(SYMBOLS, 2, 5)
            }
            self.link(
                f"linked/{name}", self.interfaces[name], "".join(map(definition, self.interfaces[name]))
            )
        self.copies = [path for name in self.names for path in self.place_copies(name)]

    def chance(self, share):
        return self.random.random() < share

    def some(self, items, least, most):
        return self.random.sample(items, min(len(items), self.random.randint(least, most)))

    def link(self, path, exports, text, *flags):
        (self.lab / path).parent.mkdir(parents=True, exist_ok=True)
        nodes = sorted({version for version in exports.values() if version})
        script = "".join(
            f"{node} {{ {''.join(f'{name};' for name in exports if exports[name] == node)} }};"
            for node in nodes
        )
        flags += (f"--version-script={self.lab.write('script', script)}",) if script else ()
        kind = ["-shared", "-soname", os.path.basename(path)] if path.endswith(".so") else []
        self.lab.tool("ld", *kind, assemble(self.lab, "part.o", text), *flags, "-o", path)

    def search_list(self, origin):
        choices = [f"{origin}/{directory}" for directory in DIRECTORIES] + [
            str(self.lab / name) for name in DIRECTORIES
        ]
        return ":".join(self.some(choices, 2, 5))

    def needs_and_flags(self, own, least, strict=False):
        needed = self.some(self.names, least, 3 if least else 2)
        offered = sorted({symbol for name in needed for symbol in self.interfaces[name]})
        needs = self.some(offered, least, 3) + (
            self.some(SYMBOLS, 1, 1) if self.chance(0.12) and not strict else []
        )
        needs = [symbol for symbol in dict.fromkeys(needs) if symbol not in own]
        text = ".text\n"
        for symbol in needs:
            text += f".weak {symbol}\n" if self.chance(0.15) else ""
            text += (
                f"call {symbol}@PLT\n"
                if symbol in FUNCTIONS and self.chance(0.6)
                else f"mov {symbol}@GOTPCREL(%rip),%rax\n"
            )
        flags = [
            f"--hash-style={self.random.choice(['gnu', 'sysv', 'both'])}",
            "--allow-shlib-undefined",
            "-Llinked",
        ]
        flags += [f"-l:{name}" for name in needed] + (["-z", "now"] if self.chance(0.3) else [])
        if self.chance(0.7):
            tag = self.random.choice(["enable", "disable"])
            flags += [
                f"--{tag}-new-dtags",
                "-rpath",
                self.search_list(self.random.choice(["$ORIGIN/..", "${ORIGIN}/.."])),
            ]
        return text, flags

    def build_copy(self, path, name):
        exports = {
            symbol: version for symbol, version in self.interfaces[name].items() if not self.chance(0.04)
        }
        if self.chance(0.12):
            exports = {symbol: self.random.choice([None, "V1", "V2"]) for symbol in exports}
        exports |= {symbol: None for symbol in self.some(SYMBOLS, 0, 1) if symbol not in exports}
        text = ""
        for symbol in exports:
            odd = "ifunc" if symbol in FUNCTIONS else "unique"
            text += definition(
                symbol,
                self.random.choices(["globl", "weak", "protected", "hidden", odd], [24, 4, 2, 1, 2])[0],
            )
        uses, flags = self.needs_and_flags(exports, 0)
        if self.chance(0.1):
            more_text, more_flags = self.random.choice(ODDITIES)
            uses, flags = uses + more_text, flags + more_flags
        self.link(path, exports, text + uses, *flags)
        if self.chance(0.1):
            drop_section_headers(self.lab / path)
        if self.chance(0.04):
            data = (self.lab / path).read_bytes()
            self.lab.write(
                path, self.random.choice([as_aarch64(data), b"", b"GROUP ( libx.so.1 )" + b" " * 80])
            )

    def place_copies(self, name):
        for directory in self.some(DIRECTORIES, 0 if self.chance(0.1) else 1, 3):
            path = f"{directory}/{'glibc-hwcaps/x86-64-v2/' if self.chance(0.05) else ''}{name}"
            self.build_copy(path, name)
            yield self.lab / path

    def compare(self):
        is_program = self.chance(0.3)
        uses, flags = self.needs_and_flags({}, 1, strict=is_program)
        root = self.lab / ("root/program" if is_program else "root/module.so")
        if is_program:
            uses = f".globl _start\n_start: mov $60,%eax\nxor %edi,%edi\nsyscall\n{uses}"
            flags += ["-pie", "-dynamic-linker", "/lib64/ld-linux-x86-64.so.2", "-lc"]
        self.link(str(root), {}, uses, *flags)
        variables = {"LD_LIBRARY_PATH": self.search_list(".")} if self.chance(0.8) else {}
        first = [] if is_program or self.chance(0.6) else self.some(self.copies, 1, 2)
        command = [root] if is_program else [OPENER, *first, root]
        # A preload goes into symcheck's own process too, so it has to be one that loads.
        if self.chance(0.15):
            exports = dict.fromkeys(self.some(SYMBOLS, 1, 3))
            self.link("root/preload.so", exports, "".join(map(definition, exports)))
            variables["LD_PRELOAD"] = self.lab / "root/preload.so"
        real = self.lab.run(*command, LD_BIND_NOW=1, LD_DEBUG="bindings", **variables)
        answer = self.lab.ask(root, "--host", "libc.so.6", *[f"-L{path}" for path in first], **variables)
        if (real.returncode == 0) != (answer.status == 0):
            return f"glibc: {real.returncode} {real.stdout} {real.stderr[-300:]}\nsymcheck: {answer!r}"
        if real.returncode:
            return "fails"
        pattern = rf"binding file {re.escape(str(root))} \[0\] to (\S+) \[0\]: normal symbol `([fd]\d)'"
        expected = {symbol: (self.lab / path).resolve() for path, symbol in re.findall(pattern, real.stderr)}
        found = {symbol: (self.lab / path).resolve() for symbol, path in answer.providers.items()}
        return "loads" if found == expected else f"glibc: {expected}\nsymcheck: {found}"


class ObjectGraph:
    """Objects, archives and libraries. Each definition has its own value, so main shows who bound."""

    def __init__(self, lab, seed):
        self.lab, self.random = lab, random.Random(seed)
        self.values = iter(self.random.sample(range(1, 10**6), 200))
        # Left out, since ld and ORC differ on them: a name twice in an archive, and a weak need of one.
        self.archived = [self.random.sample(SYMBOLS, 3) for _ in range(self.random.randint(0, 2))]

    def some(self, least, most):
        return self.random.sample(SYMBOLS, self.random.randint(least, most))

    def unit(self, name, own, kinds, extra=""):
        text = ""
        for symbol in own:
            # Calls go only to later names, so that there is no endless recursion.
            later = [other for other in SYMBOLS[SYMBOLS.index(symbol) + 1 :] if symbol in FUNCTIONS]
            calls = (
                self.random.sample(later, 1)
                if later and self.random.random() < 0.3 and "libx" not in name
                else []
            )
            kind = self.random.choice(kinds)
            text += definition(
                symbol,
                "weak" if kind == "comdat" and symbol not in FUNCTIONS else kind,
                next(self.values),
                calls,
            )
        if extra:
            calls = self.random.sample(SYMBOLS, self.random.randint(1, 2))
            others = [name for name in calls if not any(name in names for names in [own, *self.archived])]
            text += "".join(f".weak {name}\n" for name in others if self.random.random() < 0.3)
            text += definition(extra, "globl", next(self.values), calls)
        return assemble(self.lab, name, text)

    def compare(self):
        count = self.random.randint(1, 3)
        kinds = ["globl", "globl", "weak", "comdat", "hidden"]
        modules = [
            self.unit(f"m{number}.o", self.some(0, 2), kinds, f"root{number}") for number in range(count)
        ]
        total = definition("total", calls=[f"root{number}" for number in range(count)])
        main = ".globl main\nmain: push %rbx\ncall total\npop %rbx\n"
        main += "xor %edx,%edx\nmov $199,%ecx\ndiv %ecx\nlea 2(%edx),%eax\nret\n"
        modules.append(assemble(self.lab, "main.o", total + main))
        archives, libraries = [], []
        for number, names in enumerate(self.archived):
            members = [self.unit(f"a{number}{name}.o", [name], ["globl", "weak"]) for name in names]
            archives.append(self.lab.archive(f"liba{number}.a", *members))
        for number in range(self.random.randint(1, 3)):
            libraries.append(self.lab / f"libx{number}.so")
            self.lab.tool(
                "ld", "-shared", self.unit("libx.o", self.some(2, 6), ["globl", "weak"]), "-o", libraries[-1]
            )
        search_path = ":".join(map(str, archives + libraries))
        real = self.lab.run(JITLINK, *[f"--preload={path}" for path in libraries], *modules, *archives)
        answer = self.lab.ask(*modules, "-L", search_path)
        loaded = self.lab.run(LOAD_AND_CALL, search_path, *modules)
        links = real.returncode > 1 and "error" not in real.stderr
        if links != (answer.status == 0) or loaded.returncode != (real.returncode if links else 255):
            return (
                f"llvm-jitlink: {real.returncode} {real.stderr[:400]}\n"
                f"load: {loaded.returncode}\nsymcheck: {answer!r}"
            )
        return "loads" if links else "fails"


def judge(job):
    """ "loads" or "fails" where all agree; else the disagreement."""
    kind, seed = job
    with tempfile.TemporaryDirectory() as directory:
        verdict = kind(Lab(directory), seed).compare()
    return verdict if verdict in ("loads", "fails") else f"{kind.__name__} {seed}:\n{verdict}"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    disagreed = False
    with ProcessPoolExecutor() as pool:
        for kind in (LibraryGraph, ObjectGraph):
            verdicts = Counter(
                pool.map(judge, [(kind, seed) for seed in range(first, first + count)], chunksize=10)
            )
            agreed = {name: verdicts.pop(name, 0) for name in ("loads", "fails")}
            print(*verdicts, f"{kind.__name__}: {agreed}, {len(verdicts)} disagree", sep="\n", flush=True)
            disagreed |= bool(verdicts)
    sys.exit(disagreed)
