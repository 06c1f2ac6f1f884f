"""The runtime is not there, or is named wrongly."""

import os

import pytest
from lab import MODULE, RUNTIME, SITE, SYMCHECK, TWELVE, as_aarch64, system_library

LIBZ = system_library("libz.so.1")


@pytest.fixture
def module(lab):
    return lab.copy(MODULE, "kernels/add_one.o")


@pytest.fixture
def runtime(lab):
    lab.env["VIRTUAL_ENV"] = str(lab / "venv")
    return lab.install_dsl()


def test_the_wrong_file_gives_every_name_the_paths_and_a_fix_that_works(lab, module, runtime):
    answer = lab.ask(module, CUTE_DSL_LIBS=LIBZ)
    assert (answer.status, answer.unresolved) == (1, TWELVE)
    assert answer.data["searched"][0] == {
        "path": LIBZ,
        "origin": "CUTE_DSL_LIBS",
        "status": "defines none of the needed symbols",
    }
    finding = answer.finding("unresolved-symbol")
    assert finding["fix"] == f"export CUTE_DSL_LIBS={runtime}"
    assert lab.passes_after(finding["fix"], module, CUTE_DSL_LIBS=LIBZ)
    assert answer.stderr == ""


@pytest.mark.parametrize("variables", [{}, {"CUTE_DSL_LIBS": ""}])
def test_without_a_search_path_it_looks_where_the_dsl_would(lab, module, runtime, variables):
    assert set(lab.ask(module, **variables).providers.values()) == {str(runtime)}


@pytest.mark.parametrize(
    ("driver", "flavour"), [([], "cu13"), (["--driver", "12.9"], "cu12"), (["--driver", "580.95.05"], "cu13")]
)
def test_the_flavour_follows_the_driver(lab, module, driver, flavour):
    lab.install_dsl("4.9.0", ["cu12/lib", "cu13/lib"])
    assert f"/{flavour}/" in lab.ask(module, "--prefix", "venv", *driver).providers["_cudaSetDevice"]


def test_arguments_override_the_variable_and_may_be_directories(lab, module, runtime):
    for arguments in (
        [runtime.parent],
        ["-L", runtime.parent],
        ["-L", f"{LIBZ}:{runtime}"],
        [f"--libs={runtime}"],
    ):
        assert lab.ask(module, *arguments, CUTE_DSL_LIBS="/nowhere.so").status == 0


def test_the_variable_cannot_name_a_directory(lab, module, runtime):
    answer = lab.ask(module, CUTE_DSL_LIBS=runtime.parent)
    assert "a directory in it is not searched" in answer.said("library-unusable")
    assert lab.passes_after(answer.finding("library-unusable")["fix"], module)


def test_one_entry_from_another_machine_is_an_error_though_the_rest_suffice(lab, module, runtime):
    answer = lab.ask(module, CUTE_DSL_LIBS=f"/login/node/lib.so:{runtime}")
    assert (answer.status, answer.unresolved) == (1, [])
    assert answer.finding("library-not-found")["subject"] == "/login/node/lib.so"
    assert answer.finding("library-not-found")["fix"] == f"export CUTE_DSL_LIBS={runtime}"


SLIPS = {
    "{}:": "empty", ":{}": "empty", "{0}::{0}": "empty", " {}": "spaces", "{} ": "spaces", '"{}"': "quotes",
    "'{}'": "quotes", "{}\r": "carriage return", "{0};{0}": "';'", "{0},{0}": "','", "~/{1}": "~",
}  # fmt: skip


@pytest.mark.parametrize("form", SLIPS)
def test_a_slip_fails_in_the_variable_and_is_forgiven_in_an_argument(lab, module, runtime, form):
    text = form.format(runtime, runtime.relative_to(lab.directory))
    lab.env["HOME"] = str(lab.directory)
    finding = lab.ask(module, CUTE_DSL_LIBS=text).finding("library-not-found")
    assert SLIPS[form] in finding["cause"]
    assert lab.passes_after(finding["fix"], module, CUTE_DSL_LIBS=text)
    assert lab.ask(module, "-L", text).status == 0


def test_a_relative_path_passes_with_a_note(lab, module, runtime):
    answer = lab.ask(module, CUTE_DSL_LIBS=runtime.relative_to(lab.directory))
    assert (answer.status, answer.codes("note")) == (0, {"variable-mistyped"})


@pytest.mark.parametrize("name", ["CUDA_DSL_LIBS", "CUTE_DSL_LIB", "cute_dsl_libs", "CUTEDSL_LIBS"])
def test_a_mistyped_variable_warns_even_when_the_check_passes(lab, module, runtime, name):
    answer = lab.ask(module, **{name: runtime})
    assert (answer.status, answer.finding("variable-mistyped")["subject"]) == (0, name)
    assert lab.ask(module, "--strict", **{name: runtime}).status == 1


def test_the_dsls_other_variables_are_not_slips(lab, module, runtime):
    assert lab.ask(module, CUTE_DSL_ARCH="sm_90a", CUTE_DSL_KEEP="ptx", CUTE_DSL_LINEINFO="1").findings == []


def test_a_stub_links_and_is_still_an_error(lab, module, runtime):
    stub = lab.defining(f"lib/stubs/x86_64/{RUNTIME.name}", *TWELVE)
    answer = lab.ask(module, CUTE_DSL_LIBS=stub)
    assert answer.codes() == {"library-is-stub"}
    assert lab.passes_after(answer.finding("library-is-stub")["fix"], module, CUTE_DSL_LIBS=stub)


def test_a_runtime_of_another_release(lab, runtime):
    answer = lab.ask(lab.needing("new.o", "_cudaSetDevice", "CuteDSLRT_TVMFFISetRaisedCudaError"))
    assert answer.unresolved == ["CuteDSLRT_TVMFFISetRaisedCudaError"]
    assert all(
        part in answer.said("unresolved-symbol") for part in ("releases differ", "4.5.2", "4.7 or later")
    )


def test_libtvm_ffi_comes_from_the_environment_or_is_nowhere(lab, runtime):
    module = lab.needing("kernels/ffi.o", "_cudaSetDevice", "TVMFFIEnvGetStream")
    assert "pip install apache-tvm-ffi" in lab.ask(module).finding("unresolved-symbol")["fix"]
    library = lab.defining(f"venv/{SITE}/tvm_ffi/lib/libtvm_ffi.so", "TVMFFIEnvGetStream")
    del lab.env["VIRTUAL_ENV"]
    assert lab.ask(module, CUTE_DSL_LIBS=runtime).providers["TVMFFIEnvGetStream"] == str(library)


def test_libcudart_has_the_names_without_the_underscore(lab, module):
    cudart = lab.defining("cuda/libcudart.so.13", "cudaLaunchKernelEx", "cudaSetDevice")
    assert "without the leading underscore" in lab.ask(module, "-L", cudart).said("unresolved-symbol")


def test_the_static_runtime_needs_libcudart(lab, runtime):
    cudart = lab.defining(f"venv/{SITE}/nvidia/cu13/lib/libcudart.so.13", "cudaOfTheFuture")
    archive = lab.archive("static/libx.a", lab.needing("part.o", "cudaOfTheFuture", entry="_cudaOfTheFuture"))
    lab.env["LD_LIBRARY_PATH"] = str(cudart.parent)
    finding = lab.ask(lab.needing("m.o", "_cudaOfTheFuture"), "-L", archive).finding("unresolved-symbol")
    assert "libcudart" in finding["cause"] and str(cudart) in finding["fix"]


def test_a_helper_library_left_out_of_the_list(lab):
    listed, helper = lab.defining("lib/libone.so", "one"), lab.defining("lib/libhelper.so", "help")
    finding = lab.ask(lab.needing("m.o", "one", "help"), "-L", listed).finding("unresolved-symbol")
    assert str(helper) in finding["cause"]
    assert lab.ask("m.o", "-L", finding["fix"].split()[-1]).status == 0


def test_the_static_runtime_lacks_what_the_shared_one_has(lab):
    newer = "CuteDSLRT_TVMFFISetRaisedCudaError"
    shared = lab.defining(f"lib/{RUNTIME.name}", "_cudaSetDevice", newer)
    archive = lab.archive("lib/libcuda_dialect_runtime_static.a", lab.defining("part.o", "_cudaSetDevice"))
    cause = lab.ask(lab.needing("m.o", "_cudaSetDevice", newer), "-L", archive).finding("unresolved-symbol")[
        "cause"
    ]
    assert f"the archive {archive} lacks it" in cause and str(shared) in cause


def test_a_shared_module_without_a_dependency_on_its_runtime(lab, runtime):
    module = lab.needing("kernels/m.so", "_cudaLibraryLoadData")
    assert "undefined symbol" in lab.loader_error(module) and not lab.loader_error(runtime, module)
    assert "loaded globally" in lab.ask(module, "-L", LIBZ).said("unresolved-symbol")
    answer = lab.ask(module)
    assert answer.status == 0 and "loaded globally" in answer.said("link-fragile")


def test_the_host_is_a_stated_part_of_the_search(lab):
    module = lab.needing("m.o", "powf", "puts")
    assert lab.ask(module).providers["powf"].endswith("/libm.so.6")
    answer = lab.ask(module, "--host", "libc.so.6")
    assert answer.unresolved == ["powf"] and "libm.so.6 defines it" in answer.said("unresolved-symbol")
    assert lab.ask(module, "--host", "none").unresolved == ["powf", "puts"]


def test_nothing_that_symcheck_itself_has_loaded_meets_a_need(lab):
    names = ["LLVMOrcCreateLLJIT", "elf_version", "json_loads", "symcheck_version", "zlibVersion"]
    assert lab.ask(lab.needing("m.o", *names)).unresolved == names


def test_a_compiler_builtin(lab):
    assert "libgcc" in lab.ask(lab.needing("m.o", "__fixunsdfti"), "--host", "libc.so.6").said(
        "unresolved-symbol"
    )


def test_a_function_of_libc_nonshared(lab):
    finding = lab.ask(lab.needing("m.o", "at_quick_exit")).finding("unresolved-symbol")
    assert "libc_nonshared.a" in finding["cause"]
    assert lab.ask("m.o", "-L", finding["fix"].split()[-1]).status == 0


def test_a_program_that_does_not_export_what_it_defines(lab):
    module = lab.needing("m.o", "callback")
    assert "-rdynamic" in lab.ask(module, "-L", lab.defining("host", "main", "callback")).said(
        "unresolved-symbol"
    )
    assert lab.ask(module, "-L", lab.defining("host", "main", "callback", flags=["-rdynamic"])).status == 0
    assert lab.ask(module, "--define", "callback").providers == {"callback": "the executor"}


BROKEN = {
    "empty file": lambda data: b"",
    "truncated": lambda data: data[:2000],
    "linker script": lambda data: b"/* GNU ld script */\nGROUP ( /lib/libx.so.1 )\n",
    "Git LFS pointer": lambda data: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "aarch64": as_aarch64,
}


@pytest.mark.parametrize("kind", BROKEN)
@pytest.mark.parametrize("as_directory", [False, True])
def test_a_library_that_is_not_one(lab, module, kind, as_directory):
    library = lab.write("lib/libx.so", BROKEN[kind](RUNTIME.read_bytes()))
    answer = lab.ask(module, "-L", library.parent if as_directory else library)
    assert answer.status == 1 and kind in answer.said("library-unusable")


def test_dangling_links_loops_and_pipes(lab, module):
    lab.link("loop.so", "loop.so")
    os.mkfifo(lab / "pipe.so")
    assert "dangling" in lab.ask(module, "-L", lab.link("gone.so", "nothing")).said("library-not-found")
    assert "in a loop" in lab.ask(module, "-L", "loop.so").said("library-not-found")
    for special in ("pipe.so", "/dev/zero"):
        assert "not a regular file" in lab.ask(module, "-L", special).said("library-unusable")
        assert lab.ask(special).status == 2


def test_a_library_without_permission(lab, module):
    library = lab.copy(RUNTIME, "libx.so")
    library.chmod(0)
    without_privilege = (
        ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    )
    process = lab.run(*without_privilege, SYMCHECK, module, "-L", library)
    assert process.returncode == 1 and "Permission denied" in process.stdout


@pytest.mark.parametrize(
    "directory", ["two words", "it's", "$(touch hit)", "`touch hit`;!x", "esc\x1b[31m\n", "caf\udce9", "é"]
)
def test_a_fix_is_safe_to_paste_whatever_the_path_holds(lab, module, directory):
    lab.install_dsl(prefix=directory)
    text = lab.run(SYMCHECK, module, "--prefix", directory, CUTE_DSL_LIBS=LIBZ).stdout
    fix = next(line for line in text.splitlines() if line.startswith("fix:")).removeprefix("fix:")
    assert lab.passes_after(fix, module, CUTE_DSL_LIBS=LIBZ)
    assert not (lab / "hit").exists() and "\x1b" not in text
