"""The C and C++ programs of the corpus for aarch64, under qemu-user. tests/aarch64.sh sets this up."""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from corpus import LEVELS, MODELS, behaviour, builds
from lab import LOAD_AND_CALL, SYMCHECK, Answer, Lab

QEMU = "qemu-aarch64"
CXX = "aarch64-linux-gnu-g++"


def verdict(build):
    with tempfile.TemporaryDirectory() as directory:
        lab = Lab(directory)
        lab.env["QEMU_LD_PREFIX"] = os.environ["QEMU_LD_PREFIX"]
        compiler = [f"aarch64-linux-gnu-{build.compiler}", f"-O{build.level}", build.source]
        lab.tool(*compiler, "-c", *MODELS[build.model][0].split(), "-o", "module.o")
        lab.tool(*compiler, "-shared", "-fPIC", "-lm", "-o", "module.so")
        lab.compile(
            "host", "int entry(void); int main(void) { return entry(); }", lab / "module.so", compiler=CXX
        )
        # A static linker would take gcc's helpers for atomics from here.
        libgcc = lab.tool(CXX, "-print-libgcc-file-name").strip()
        answer = Answer(lab.run(QEMU, SYMCHECK, "module.o", "-L", libgcc, "--format", "json"))
        if answer.status:
            # Only -fPIE's models of thread-locals are beyond a JIT.
            is_right = (build.model, answer.errors[0]["cause_id"]) == ("pie", "static-tls-model")
            return "refused" if is_right else repr(answer)
        expected = behaviour(lab.run(QEMU, lab / "host"))
        loaded = lab.run(QEMU, LOAD_AND_CALL, libgcc, "module.o", ENTRY="entry")
        return "agrees" if behaviour(loaded) == expected and expected[0] == 42 else f"{expected} {loaded}"


if __name__ == "__main__":
    choices = (LEVELS, ["pic", "pie", "no-plt"]) if sys.argv[1:] else (["2"], ["pic"])
    chosen = [build for build in builds(*choices) if build.compiler in ("gcc", "g++")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(verdict, chosen))
    for build, said in zip(chosen, verdicts, strict=True):
        if said not in ("agrees", "refused"):
            print(build.source.name, *build[1:], said)
    agreed, refused = verdicts.count("agrees"), verdicts.count("refused")
    print(f"aarch64: of {len(verdicts)} builds, {agreed} load as a library does, and {refused} are refused")
    sys.exit(agreed + refused != len(verdicts))
