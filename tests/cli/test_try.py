"""--try, held against real imports and compilers."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from lab import IS_THOROUGH, MODULE, PYTHON_PACKAGE, ROOT, RUNTIME, SITE, SYMCHECK, Lab
from random_packages import Binaries, Case


def put(venv, name, source="", files=(), **options):
    venv.lab.install(
        name, "1", {f"{name}/__init__.py": source} | dict(files), python=venv.site.parent.name, **options
    )


def profile(lab, **members):
    return ["--profile", lab.write("mine.json", json.dumps({"profile": 1, "name": "mine"} | members))]


def outcomes(answer):
    return {trial["name"]: trial["ok"] for trial in answer.data["trials"]}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture(scope="module")
def pristine_venv(tmp_path_factory):
    """Without pip, which would be one more root to import."""
    directory = tmp_path_factory.mktemp("pristine") / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", directory], check=True)
    return directory


@pytest.fixture
def lacking_library(venv):
    library = venv.lab.defining("built/libgone.so", "gone")
    return {"pk/_c.so": venv.extension("_c", "gone", libraries=[library])}


def test_no_code_runs_without_the_option(lab, venv):
    put(venv, "pk", f"open({str(lab / 'ran')!r}, 'w')")
    assert "trials" not in venv.scan().data and not (lab / "ran").exists()
    assert outcomes(venv.scan("--try"))["import pk"] and (lab / "ran").exists()


@pytest.mark.parametrize("passes", ["No module named", "cannot open"])
def test_an_import_settles_what_reading_leaves_open(venv, lacking_library, passes):
    source = f"try:\n from . import _c\nexcept ImportError as e:\n if {passes!r} not in str(e): raise"
    put(venv, "pk", source, lacking_library)
    assert venv.scan().finding("dependency-not-found")["severity"] == "warning"
    (finding,) = [each for each in venv.scan("--try").findings if "libgone" in each["text"]]
    assert (finding["severity"], finding["evidence"]) == (
        "error" if venv.import_error("pk") else "note",
        "seen",
    )


def test_an_import_that_passes_clears_no_file_that_it_did_not_ask_for(venv, lacking_library):
    put(venv, "pk", "import os\nif os.path.exists('/dev/absent'):\n from . import _c", lacking_library)
    assert venv.scan("--try").finding("dependency-not-found")["severity"] == "warning"


def test_a_file_that_was_mapped_has_its_libraries(lab, venv, lacking_library):
    hidden = bytes(lab / "built/libgone.so").hex()
    source = f"import ctypes\nctypes.CDLL(bytes.fromhex({hidden!r}).decode())\nfrom . import _c"
    put(venv, "pk", source, lacking_library)
    assert not venv.import_error("pk") and venv.scan().status == 1
    assert venv.scan("--try", "--strict").status == 0


def test_a_symbol_that_is_bound_lazily_stays_a_fault(venv):
    extension = venv.extension("_c", code="int gone(void); int later(void) { return gone(); }")
    put(
        venv,
        "pk",
        "import sys, os\nsys.setdlopenflags(os.RTLD_LAZY)\nfrom . import _c",
        {"pk/_c.so": extension},
    )
    before, after = venv.scan(), venv.scan("--try")
    assert outcomes(after)["import pk"]
    assert (
        after.finding("unresolved-symbol")["severity"]
        == before.finding("unresolved-symbol")["severity"]
        != "note"
    )


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import absent", "absent is not installed, and pk 1 imports it"),
        ("import base.ops", "pk 1 uses a name that base 1 does not have"),
        ("from base import dropped", "pk 1 uses a name that base 1 does not have"),
        (
            "try: import absent\nexcept ImportError as e: raise RuntimeError('help') from e",
            "absent is not installed",
        ),
        ("import os; os.abort()", "crashes"),
        ("import sys; sys.exit('bad \\xe9 \\x1b[1m')", "bad é"),
        ("input()", "EOFError"),
        ("from ctypes import windll", "it was raised in pk 1"),
        ("import atexit, os; atexit.register(os.abort)", "crashes at its exit"),
    ],
)
def test_whatever_ends_an_import_is_one_error(venv, source, said):
    put(venv, "base")
    put(venv, "pk", source, requires=["base"])
    assert venv.import_error("pk") or "abort" in source
    (error,) = venv.scan("--try", LC_ALL="C.UTF-8").errors
    assert said in error["text"] and error["evidence"] == "seen" and "\x1b" not in error["text"]


@pytest.mark.parametrize(
    ("source", "is_warning"),
    [
        ("from base import dropped", True),
        ("import base; base.check()", True),
        ("import partner, absent", True),
        ("import absent", False),
        ("import base.client", False),
        ("import base, absent", False),
        ("raise RuntimeError('this is for another platform')", False),
        ("import os; os.abort()", False),
    ],
)
def test_a_submodule_that_does_not_fit_an_installed_package_is_a_warning(venv, source, is_warning):
    client = "try: import absent\nexcept ImportError: raise RuntimeError('install it') from None"
    put(venv, "base", "def check(): raise TypeError('too old')", {"base/client.py": client})
    put(venv, "partner")
    put(venv, "pk", files={"pk/part.py": source}, requires=["base"])
    assert venv.lab.run(venv.python, "-c", "import pk.part").returncode
    answer = venv.scan("--try")
    seen = [(each["severity"], each["trial"]) for each in answer.findings if "trial" in each]
    assert seen == [("warning", "import pk.part")] * is_warning


def test_a_submodule_that_fails_only_after_another_is_sound(venv):
    put(venv, "base", "taken = []\ndef take(): taken.append(1); assert len(taken) == 1")
    put(venv, "pk", files={f"pk/{name}.py": "import base; base.take()" for name in "ab"}, requires=["base"])
    assert not venv.import_error("pk.b") and outcomes(venv.scan("--try")) == {"import pk": True}


def test_a_crash_has_its_last_words_and_its_package(venv):
    put(venv, "base", "import os\ndef start(): print('  what(): twice'); os.abort()")
    put(venv, "pk", "import base; base.start()", requires=["base"])
    (error,) = venv.scan("--try").errors
    assert "what(): twice" in error["text"] and error["cause"] == "it was raised in base 1"


def test_an_extra_that_only_its_user_may_import_passes(venv):
    put(venv, "pk", requires=['speedup; extra == "fast"'])
    put(venv, "speedup", "import sys; assert 'pk' in sys.modules")
    assert venv.import_error("speedup") and not venv.import_error("pk, speedup")
    assert outcomes(venv.scan("--try")) == {"import pk": True, "import speedup": True}


def test_a_module_that_a_subpackage_offers_lazily_is_tried(venv):
    put(venv, "base")
    lazy = {"pk/sub/__init__.py": "def __dir__(): return ['late']", "pk/sub/late.py": "from base import gone"}
    put(venv, "pk", "from . import sub", lazy, requires=["base"])
    assert outcomes(venv.scan("--try")) == {"import pk": True, "import pk.sub.late": False}


def test_the_variable_without_which_a_trial_passes_is_the_cause(venv):
    put(venv, "pk", "import os\nif 'MODE' in os.environ: raise RuntimeError('no kernel image is available')")
    (error,) = venv.scan("--try", MODE="fast", OTHER="1").errors
    assert error["fix"].startswith("unset MODE ")


def test_a_trial_that_passes_the_second_time_blames_no_variable(lab, venv):
    put(
        venv,
        "pk",
        f"import os\nif not os.path.exists({str(lab / 'ran')!r}): os.mkdir({str(lab / 'ran')!r}); 1 / 0",
    )
    assert "unset" not in venv.scan("--try", MODE="fast").errors[0]["fix"]


@pytest.mark.parametrize(
    ("source", "lost"),
    [
        ("__import__('base.OPS'.lower())", "ops.py"),
        ("import base; open(base.__path__[0] + '/a.txt')", "a.txt"),
    ],
)
def test_a_recorded_file_that_a_trial_misses_is_the_cause(venv, source, lost):
    put(venv, "base", files={"base/ops.py": "pass", "base/a.txt": "data"})
    put(venv, "pk", source, requires=["base"])
    (venv.site / "base" / lost).unlink()
    (error,) = venv.scan("--try").errors
    assert f"{lost} of base 1 is missing" in error["text"] and "base==1" in error["fix"]


@pytest.mark.parametrize(
    ("source", "required"), [("from base import new", "base>=2"), ("import absent", "absent")]
)
def test_a_requirement_that_is_not_met_is_the_cause(venv, source, required):
    put(venv, "base")
    put(venv, "pk", source, requires=[required])
    (error,) = venv.scan("--try").errors
    assert f"pk 1 requires {required}," in error["text"] and required in error["fix"]


def test_secrets_in_a_trials_output_are_left_out(venv):
    put(
        venv,
        "pk",
        "import os; print(os.environ['MY_TOKEN']); raise OSError('https://bob:hunter2@host/x?key=hunter2')",
    )
    answer = venv.scan("--try", "--verbose", MY_TOKEN="hf_hunter2")
    assert "@host/x" in answer.errors[0]["text"] and "hunter2" not in json.dumps(answer.data)


def test_a_damaged_library_from_outside_is_not_taken_for_a_lack_of_gpu(venv):
    library = venv.lab.write("outside/libbad.so", "short")
    put(venv, "pk", "import ctypes, os; ctypes.CDLL(os.environ['LIBRARY'][::-1])")
    answer = venv.scan("--try", LIBRARY=str(library)[::-1])
    assert answer.status == 1 and answer.errors[0]["code"] == "library-unusable"


def test_an_import_that_passes_is_not_said_to_fail(venv, lacking_library):
    source = "import os, sys\nsys.modules['pk._c'] = os\nimport pk._c"
    put(venv, "pk", source, lacking_library)
    assert venv.scan().status == 1 and not venv.import_error("pk")
    assert venv.scan("--try").status == 0


def test_colours_in_a_trials_output_are_left_out(venv):
    put(venv, "pk", r"raise OSError('\x1b[91mred\x1b[0m')")
    assert venv.scan("--try").errors[0]["message"].endswith("OSError: red")


@pytest.mark.parametrize("source", ["import inner.part", "import absent"])
@pytest.mark.parametrize(
    "line", ["libs/packages", "import sys, libs; sys.path.append(libs.__path__[0] + '/packages')"]
)
def test_a_root_without_modules_stands_for_what_it_requires(venv, source, line):
    python = venv.site.parent.name
    venv.lab.install("bundle", "1", {"bundle.pth": line}, python=python, requires=["libs"])
    files = {
        "libs/packages/inner/__init__.py": source,
        "libs/packages/inner/part.py": "import inner\ninner.x = 1",
    }
    venv.lab.install("libs", "1", files, python=python)
    answer = venv.scan("--try")
    works = not venv.import_error("inner")
    assert outcomes(answer) == {"import inner": works} and answer.status == (not works)
    assert venv.scan("--import", "inner").status == 0


@pytest.mark.parametrize("core", ["from . import _c", "import absent"])
def test_a_package_whose_top_is_empty_is_tried_by_its_modules(venv, core):
    modules = {"pk/a_plugin.py": "import optional", "pk/core.py": core, "pk/more.py": "import pk.core"}
    put(venv, "pk", files=modules | {"pk/_c.so": venv.extension("_c")})
    assert venv.scan("--try").status == bool(venv.import_error("pk.core"))


def test_a_warning_that_a_trial_bears_out_stays_one_warning(venv, lacking_library):
    put(
        venv,
        "pk",
        "from . import core",
        lacking_library | {"pk/core.py": "", "pk/extra.py": "from . import _c", "pk/more.py": ""},
    )
    before, after = (
        [each for each in venv.scan(*options).findings if each["severity"] != "note"]
        for options in ([], ["--try"])
    )
    assert [(each["severity"], each["evidence"]) for each in before + after] == [
        ("warning", "read"),
        ("warning", "seen"),
    ]


def test_what_a_job_has_used_is_imported(lab, venv):
    put(venv, "pk", files={"pk/part/__init__.py": "raise ValueError", "pk/part/_c.so": venv.extension("_c")})
    usage = {"usage": 1, "modules": [{"name": "pk.part._c", "package": "pk", "version": "1"}]}
    assert outcomes(venv.scan("--try", "--usage", lab.write("usage.json", json.dumps(usage)))) == {
        "import pk.part": False
    }


def test_the_doctor_has_nothing_to_try_without_a_gpu_package(lab, venv):
    put(venv, "pk")
    assert "not-tried" not in [each["cause_id"] for each in lab.ask("doctor", venv.prefix, "--try").findings]


def test_a_named_submodule_is_imported_in_place_of_the_roots(venv):
    put(venv, "pk", files={"pk/apis.py": "import pk._ext"})
    put(venv, "other", "raise ValueError")
    answer = venv.scan("--try", "--import", "pk.apis")
    assert outcomes(answer) == {"import pk.apis": False} and "pk._ext" in answer.errors[0]["text"]


def test_an_import_that_lacks_only_the_driver_is_no_error(lab, venv):
    if not lab.loader_error("libcuda.so.1"):
        pytest.skip("this machine has a driver")
    driver = lab.driver() / "libcuda.so.1"
    put(venv, "pk", "from . import _c", {"pk/_c.so": venv.extension("_c", libraries=[driver])})
    assert "libcuda.so.1" in venv.import_error("pk")
    answer = venv.scan("--try", "--arch", "H100", "--driver", "580.95.05")
    assert answer.status == 0 and answer.cause("trial-needs-gpu")["severity"] == "note"


def test_the_pair_that_clashes_is_named_with_its_libraries(venv):
    first = venv.extension("_c", code="int version(void) { return 1; }")
    second = venv.extension(
        "_c", "check", code="int version(void) { return 2; } int check(void) { if (version() != 2) abort(); }"
    )
    put(
        venv,
        "first",
        "import sys, os\nsys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\nfrom . import _c",
        {"first/_c.so": first},
    )
    put(venv, "middle", "from . import _c", {"middle/_c.so": venv.extension("_c")})
    put(venv, "second", "from . import _c", {"second/_c.so": second})
    assert venv.lab.run(venv.python, "-c", "import first, second").returncode and not venv.import_error(
        "second, first"
    )
    (error,) = venv.scan("--try").errors
    assert error["fix"] == "import second before first"
    assert (error["library"], error["other_library"]) == (
        str(venv.site / "second/_c.so"),
        str(venv.site / "first/_c.so"),
    )
    assert venv.scan("--try", "--import", "second", "--import", "first").status == 0


@pytest.mark.parametrize("is_mixed", [False, True])
def test_parts_of_one_release_are_held_against_what_was_mapped(lab, venv, is_mixed):
    own = lab.defining("built/libcublasLt.so.12", "multiply")
    lab.defining("toolkit/libcublasLt.so.12", "multiply", *(f"later{index}" for index in range(99)))
    main = lab.needing(
        "built/libcublas.so.12", "multiply", flags=[own, "-Wl,--enable-new-dtags,-rpath,$ORIGIN"]
    )
    names = [main.name] if is_mixed else [own.name, main.name]
    source = f"import ctypes\nfor name in {names}: ctypes.CDLL(__path__[0] + '/' + name)"
    put(venv, "pk", source, {f"pk/{each.name}": each.read_bytes() for each in (own, main)})
    answer = venv.scan("--try", LD_LIBRARY_PATH="toolkit")
    assert ["mapped-parts-differ"] * is_mixed == [each["cause_id"] for each in answer.errors]
    assert "cannot be imported" not in repr(answer)


def test_a_compiler_that_is_there_and_fails(lab, venv):
    put(venv, "triton", files={"triton/backends/nvidia/bin/ptxas": ""})
    assert outcomes(venv.scan("--try"))["Triton: C compiler"]
    lab.write("slim", '#!/bin/sh\nexec cc -nostdinc "$@"').chmod(0o755)
    answer = venv.scan("--try", CC=lab / "slim")
    assert any("stdlib.h" in each["text"] and each["evidence"] == "seen" for each in answer.errors)


def test_what_a_compiler_emits_is_judged_for_each_gpu(lab, venv, tool):
    put(venv, "jit", files={"jit/_c.so": venv.extension("_c")})
    row = {
        "name": "ptxas",
        "package": "jit",
        "tried_as": "ptxas",
        "compiles_from": "sm_50",
        "places": [tool("ptxas")],
    }
    options = ["--try", *profile(lab, toolchain=[row]), "--arch", "sm_80,sm_90", "--driver"]
    answer = venv.scan(*options, "580.95.05")
    assert (
        answer.status == 0
        and outcomes(answer)["mine: ptxas for sm_80"]
        and outcomes(answer)["mine: ptxas for sm_90"]
    )
    if "release 13" in lab.tool(tool("ptxas"), "--version"):
        assert "the output of mine: ptxas" in venv.scan(*options, "535.183.01").errors[0]["text"]


@pytest.mark.parametrize(
    ("code", "severity", "on_gpu"),
    [
        ("jit.launch()", None, True),
        ("pass", "error", False),
        ("jit.launch(); assert 1 + 1 == 3", "error", False),
        ("jit.dropped()", "warning", False),
        ("jit.launch(dropped=1)", "warning", False),
        ("import jit.first_use", "error", False),
    ],
)
def test_a_kernel_of_a_users_profile(lab, venv, code, severity, on_gpu):
    state = """static int used; void launch(void) { used = 1; }
        int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
            *active = used; return device;
        }"""
    lab.compile("driver/libcuda.so.1", (ROOT / "fixtures/driver.c").read_text() + state)
    put(
        venv,
        "jit",
        "import ctypes\ndef launch(): ctypes.CDLL('libcuda.so.1').launch()",
        {"jit/first_use.py": "import os; os.dropped"},
    )
    options = profile(lab, trials=[{"name": "my kernel", "package": "jit", "code": ["import jit", code]}])
    answer = venv.scan("--try", *options, LD_LIBRARY_PATH=lab / "driver")
    (trial,) = [each for each in answer.data["trials"] if each["name"] == "my kernel"]
    assert (trial["ok"], trial["on_gpu"]) == (not severity, on_gpu)
    assert [each["severity"] for each in answer.findings if each.get("trial")] == [severity] * bool(severity)
    assert "my kernel" not in outcomes(
        venv.scan("--try", *options, "--driver", "580", LD_LIBRARY_PATH=lab / "driver")
    )


def test_trials_leave_no_file_and_no_process(lab, venv):
    source = f"""import os, subprocess, tempfile
for directory in (".", os.environ["HOME"], os.environ["MY_CACHE_DIR"], tempfile.gettempdir()):
    open(directory + "/written", "w")
print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, file=open({str(lab / "pid")!r}, "w"))"""
    put(venv, "pk", source)
    (lab / "home").mkdir()
    before = set(lab.directory.rglob("*"))
    assert outcomes(venv.scan("--try", HOME=lab / "home", TMPDIR=lab / "home", MY_CACHE_DIR=lab / "home"))[
        "import pk"
    ]
    assert set(lab.directory.rglob("*")) - before == {lab / "pid"}
    assert not is_running(int((lab / "pid").read_text()))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_trials_end_with_symcheck(lab, venv, ending):
    os.mkfifo(lab / "alive")
    put(
        venv,
        "pk",
        f"import subprocess\npipe = open({str(lab / 'alive')!r}, 'w')\n"
        "subprocess.run('echo; sleep 600', shell=True, stdout=pipe, start_new_session=True)",
    )
    # A shell's background job inherits an ignored SIGINT.
    command = ["env", "--default-signal=INT", SYMCHECK, "scan", venv.prefix, "--try"]
    with (
        subprocess.Popen(command, env=lab.env) as process,
        (lab / "alive").open() as alive,
    ):
        alive.readline()
        process.send_signal(ending)
        # The pipe ends once its last writer has.
        assert alive.read() == ""
    assert process.returncode == -ending


def test_a_trial_that_hangs_is_a_warning(venv):
    put(venv, "pk", "import time; time.sleep(600)")
    answer = venv.scan("--try", "--import", "pk", "--timeout", "1")
    assert answer.status == 0 and answer.cause("trial-timed-out")["severity"] == "warning"


def test_the_command_alone_tries_the_active_environment_with_its_pythonpath(lab, venv):
    put(
        venv, "triton", "import mine", {"triton/libtriton.so": lab.defining("libtriton.so", "f").read_bytes()}
    )
    lab.write("project/mine.py", "")
    alone = shutil.copy(SYMCHECK, lab / "alone")
    process = lab.run(
        alone, "doctor", "--try", "--format", "json", VIRTUAL_ENV=venv.prefix, PYTHONPATH="project"
    )
    assert {"name": "import triton", "ok": True}.items() <= json.loads(process.stdout)["trials"][-1].items()


def test_the_scripts_fit_the_oldest_python():
    for path in (ROOT / "src/observe/trials").glob("*.py"):
        assert ast.parse(path.read_text(), feature_version=(3, 8)).body


def test_what_cannot_be_run_says_so(lab, venv):
    wheel = venv.wheel("pk", "1", {"pk/__init__.py": "", "pk/_c.so": venv.extension("_c")})
    assert lab.ask("scan", wheel, "--try").cause("not-tried")["severity"] == "warning"
    lab.copy(lab / "built/_c.so", "root/usr/lib/libc.so")
    lab.tool("tar", "-cf", "image.tar", "-C", "root", ".")
    assert "doctor --try" in lab.ask("scan", "image.tar", "--try").cause("not-tried")["fix"]


@pytest.mark.skipif(
    not IS_THOROUGH or os.geteuid() != 0, reason="a Ray cluster is slow, and its namespace needs root"
)
def test_the_ray_example_tries_each_node(lab, real):
    """The cluster has a network of its own, with nothing but the loopback."""
    lab.install(
        "triton",
        "1",
        {"triton/__init__.py": "raise ValueError('on a node')", "triton/libtriton.so": RUNTIME.read_bytes()},
        "more",
    )
    script = """ip link set lo up; ray get-auth-token --generate >/dev/null
        ray start --head --node-ip-address 127.0.0.1 --disable-usage-stats --include-dashboard false \\
            --num-cpus 1 --object-store-memory 100000000 >&2
        python "$@" || echo "exit $?" """
    process = lab.run(
        *["unshare", "--net", "--pid", "--fork", "--mount-proc", "bash", "-c", script, "bash"],
        *[ROOT / "examples/fleet/ray_fleet.py", "snapshots", MODULE],
        PATH=f"{real('ray')}/bin:/usr/sbin:/usr/bin:/bin",
        PYTHONPATH=f"{PYTHON_PACKAGE}:{lab / 'more' / SITE}",
        HOME=lab.directory,
        RAY_USAGE_STATS_ENABLED=0,
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0,
    )
    assert "ValueError: on a node" in process.stdout and "exit 1" in process.stdout, (
        process.stdout + process.stderr
    )
    assert len(list((lab / "snapshots").glob("*.json"))) == 1


def test_random_packages_fail_exactly_where_their_imports_do(lab, tmp_path_factory):
    binaries = Binaries(Lab(tmp_path_factory.mktemp("binaries")))
    for seed in range(int(os.environ.get("RANDOM_PACKAGES", "200" if IS_THOROUGH else "10"))):
        case = Case(lab, binaries, seed)
        works, answer = case.import_everything(), lab.ask("scan", "venv", "--try")
        fails = not all(works[root.name] for root in case.roots)
        assert answer.status == (fails or lab.ask("scan", "venv").status), f"seed {seed}: {case}\n{answer}"
