"""Builds DLLs with mingw-w64, and a program that loads one as Python does."""

from lab import ROOT

GCC = "x86_64-w64-mingw32-gcc-posix"


def dll(lab, name, exports=(), imports=None, source=""):
    """`exports` are lines of a .def file, and `imports` maps a DLL's name to such lines."""
    path = lab / name
    path.parent.mkdir(parents=True, exist_ok=True)
    inputs, called = [], []
    for number, (other, lines) in enumerate((imports or {}).items()):
        lab.write("imports.def", f'LIBRARY "{other}"\nEXPORTS\n' + "\n".join(lines))
        lab.tool("llvm-dlltool-19", "-m", "i386:x86-64", "-d", "imports.def", "-l", f"{number}.a")
        inputs.append(f"{number}.a")
        called += [line.split()[0] for line in lines]
    source += "".join(f"int {line.split()[0]}(void) {{ return 1; }}" for line in exports if "=" not in line)
    source += "".join(f"int {each}(void);" for each in called)
    source += f"int uses(void) {{ return {''.join(each + '() + ' for each in called)} 0; }}"
    lab.write("exports.def", "EXPORTS\nuses @100\n" + "\n".join(exports))
    lab.tool(
        GCC,
        "-w",
        "-shared",
        "-nostdlib",
        "-Wl,-e,0",
        "-xc",
        "-",
        "-xnone",
        "exports.def",
        *inputs,
        "-o",
        path,
        stdin=source,
    )
    return path


def opener(lab, name):
    (lab / name).parent.mkdir(parents=True, exist_ok=True)
    lab.tool(GCC, "-municode", ROOT / "tests/windows/opener.c", "-o", name)
    return lab / name


def on_z(path):
    return "Z:" + str(path).replace("/", "\\")
