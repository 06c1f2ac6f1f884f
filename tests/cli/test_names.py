"""The check that C names no Python package. CI runs it on src."""

import sys

import pytest
from lab import ROOT


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ('sc_equal(name, "torch")', "torch"),
        ('sc_starts(name, "nvidia-")', "nvidia-"),
        ('char quote = \'"\'; puts("install numba<1")', "numba"),
        ('sc_path(site, "triton/version.py")', "triton"),
        ('/* as "torch" does */ puts("libtorch.so")', None),
        ('puts("see nvidia-smi"); sc_get(row, "cuda")', None),
    ],
)
def test_a_package_in_a_string_of_c(lab, code, named):
    lab.write("src/rule.c", f"\n{code};\n")
    process = lab.run(sys.executable, ROOT / ".ci/names.py", "src")
    assert process.returncode == bool(named)
    assert not named or (process.stderr.startswith("rule.c:2: ") and named in process.stderr.split()[-1])
