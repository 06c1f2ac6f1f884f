"""What a user gets: the README's commands, the examples, an install, and the wheel."""

import gzip
import os
import re
import shutil
import sys

import pytest
from archives import docker_archive, tar_of
from lab import BUILD, MODULE, ROOT, RUNTIME, SYMCHECK, system_library

LIBZ = system_library("libz.so.1")
README = (ROOT / "README.md").read_text()
EMBEDDING = re.search(r"```c\n(.*?)```", (ROOT / "docs/embedding.md").read_text(), re.S)[1]


@pytest.fixture(autouse=True)
def with_build_tools(lab):
    lab.env["PATH"] = f"{BUILD}:{os.environ['PATH']}"
    lab.env["HOME"] = os.environ.get("HOME", "/")


def test_the_demo(lab):
    if BUILD != ROOT / "build":
        pytest.skip("the demo uses the directory build, and these tests another")
    output = lab.tool(ROOT / "examples/demo.sh", timeout=600)
    assert (
        "needs 12 symbols" in output
        and "(checked: with it, all of them resolve)" in output
        and "\nok: " in output
    )


def test_the_executor_with_and_without_symcheck(lab):
    plain, guarded = BUILD / "examples/plain-executor", BUILD / "examples/executor"
    for executor in (plain, guarded):
        assert lab.tool(executor, MODULE, "add_one", CUTE_DSL_LIBS=RUNTIME) == "add_one(1 2 3) = 2 3 4\n"
    assert lab.run(plain, MODULE, "add_one", CUTE_DSL_LIBS=LIBZ).stderr.endswith("Unknown function add_one\n")
    named = lab.run(guarded, MODULE, "add_one", CUTE_DSL_LIBS=LIBZ).stderr
    assert (
        named.startswith("error[unresolved-symbol]")
        and "Unknown function" not in named
        and "JIT session" not in named
    )
    assert lab.run(guarded, MODULE, "absent", CUTE_DSL_LIBS=RUNTIME).stderr.startswith(
        "error[entry-not-found]"
    )


def test_the_gate_before_deployment(lab):
    for name in ("a.o", "b.o"):
        lab.copy(MODULE, f"kernels/{name}")
    gate = ROOT / "examples/predeploy.sh"
    assert [lab.run(gate, "kernels", "-L", library).returncode for library in (RUNTIME, LIBZ)] == [0, 1]
    assert lab.run(gate, ".").returncode == 2


def test_the_abi_is_that_of_the_stored_description(lab, tool):
    stored = ROOT / "tests/stored"
    options = [
        "--no-added-syms",
        "--ignore-soname",
        "--suppressions",
        stored / "abi.suppressions",
        "--drop-private-types",
        "--headers-dir2",
        ROOT / "include",
    ]
    lab.tool(tool("abidiff"), *options, stored / "libsymcheck.abi", BUILD / "libsymcheck.so")


def assert_embeds(lab, program, **variables):
    assert lab.tool(program, MODULE, CUTE_DSL_LIBS=RUNTIME, **variables) == "2\n"
    assert "needs 12 symbols" in lab.run(program, MODULE, CUTE_DSL_LIBS=LIBZ, **variables).stderr


def test_a_c_program_builds_against_an_install(lab, tool):
    lab.tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", lab / "root")
    libdir = next((lab / "root").rglob("libsymcheck.so")).parent
    prefix = next((lab / "root").rglob("bin/symcheck")).parents[1]
    for description in (libdir / "pkgconfig").iterdir():
        description.write_text(re.sub("^prefix=.*", f"prefix={prefix}", description.read_text()))
    lab.env |= {"PKG_CONFIG_PATH": str(libdir / "pkgconfig"), "LD_LIBRARY_PATH": str(libdir)}
    lab.write("main.c", EMBEDDING)
    lab.tool("sh", "-c", "cc main.c $(pkg-config --cflags --libs symcheck) -o shared")
    static = "$(pkg-config --cflags --libs --static symcheck | sed s/-lsymcheck/-l:libsymcheck.a/)"
    lab.tool("sh", "-c", f"cc main.c {static} -o static")

    lab.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.16)
        project(user C)
        find_package(symcheck 0.3 REQUIRED)
        foreach(name symcheck symcheck-core symcheck-static symcheck-core-static)
            add_executable(with-${name} main.c)
            target_link_libraries(with-${name} symcheck::${name})
        endforeach()""")  # fmt: skip
    lab.tool(tool("cmake"), "-B", "cmake", f"-DCMAKE_PREFIX_PATH={prefix}")
    lab.tool("cmake", "--build", "cmake")
    for program in ("shared", "static", "cmake/with-symcheck", "cmake/with-symcheck-static"):
        assert_embeds(lab, lab / program)
    lab.tool(
        "sh",
        "-c",
        "c++ -fsyntax-only -x c++ -include symcheck/symcheck.h /dev/null $(pkg-config --cflags symcheck)",
    )
    script = "import symcheck; print(symcheck.version())"
    assert lab.tool(prefix / "bin/symcheck", "run", sys.executable, "-c", script) in lab.tool(
        SYMCHECK, "--version"
    )
    assert (prefix / "share/man/man1/symcheck.1").exists() and len(
        list((prefix / "share").rglob("*symcheck*"))
    ) == 4


def test_a_c_program_builds_with_a_meson_subproject(lab):
    shutil.copytree(
        ROOT, lab / "subprojects/symcheck", ignore=shutil.ignore_patterns("build", "build-*", ".*", "dist")
    )
    lab.write("main.c", EMBEDDING)
    lab.write(
        "meson.build",
        "project('user', 'c')\nexecutable('user', 'main.c', dependencies: dependency('symcheck'))",
    )
    lab.tool(
        "meson",
        "setup",
        "out",
        "--force-fallback-for=symcheck",
        "--buildtype=plain",
        "-Dsymcheck:llvm=shared",
    )
    lab.tool("ninja", "-C", "out", "user", timeout=600)
    assert_embeds(lab, lab / "out/user")


def test_the_wheel(lab):
    wheel = next((ROOT / "dist").glob("*manylinux*.whl"), None) or pytest.skip(
        "src/python/build-wheel.sh has not been run"
    )
    assert "py3-none-manylinux_2_28" in wheel.name and wheel.stat().st_size < 35e6
    lab.tool(sys.executable, "-m", "venv", "venv")
    lab.tool("venv/bin/pip", "install", "--no-index", wheel)
    command = lab / "venv/bin/symcheck"
    assert command.read_bytes().startswith(b"\x7fELF") and "ok: " in lab.tool(command, MODULE, "-L", RUNTIME)
    script = f"import symcheck; print(symcheck.load({str(MODULE)!r}, libs={str(RUNTIME)!r}).report.ok)"
    assert lab.tool(command, "run", "--", sys.executable, "-c", script) == "True\n"
    library = lab.defining("libx.so", "f", flags=["-nostdlib"]).read_bytes()
    lab.write("image.tar.gz", gzip.compress(docker_archive([tar_of({"lib/libx.so": library})], [])))
    assert "1 module checked" in lab.tool(command, "scan", "image.tar.gz")
    assert b"isal_inflate" not in command.read_bytes(), "it would look for ISA-L outside the wheel"
    assert list((lab / "venv").rglob("libsymcheck-listener.so"))
    for file in (command, next((lab / "venv").rglob("libsymcheck.so"))):
        outside = set(re.findall(r"(\w+)\.so\S* => /(?:usr/)?lib", lab.tool("ldd", file)))
        assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libz", "libgcc_s"}
