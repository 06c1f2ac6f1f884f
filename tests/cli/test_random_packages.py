"""Each severity, held against the real imports of random packages."""

import os

import pytest
from lab import IS_THOROUGH, Lab
from random_packages import Binaries, Case

# More are run with, for instance, RANDOM_PACKAGES=5000.
COUNT = int(os.environ.get("RANDOM_PACKAGES", "400" if IS_THOROUGH else "200"))
SHARES = 4


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    return Binaries(Lab(tmp_path_factory.mktemp("binaries")))


@pytest.mark.parametrize("share", range(SHARES))
def test_severity_follows_the_real_import(lab, binaries, share):
    seen = set()
    for seed in range(share, COUNT, SHARES):
        case = Case(lab, binaries, seed)
        answer = lab.ask("scan", "venv")
        worst = next((each for each in ("error", "warning", "note") if answer.codes(each)), "nothing")
        assert worst in case.allowed_severities(), f"seed {seed}: {case}\n{answer}"
        seen.add(worst)
    assert seen == {"error", "warning", "note"}


@pytest.mark.parametrize("share", range(SHARES))
def test_renaming_or_moving_changes_no_verdict(lab, binaries, share):
    def verdict(seed, is_renamed):
        case = Case(lab, binaries, seed, is_renamed)
        answer = lab.ask("scan", case.prefix)
        return sorted(
            (each["severity"], each["cause_id"], each["evidence"]) for each in answer.findings
        ), case

    for seed in range(share, COUNT // 2, SHARES):
        (plain, _), (renamed, case) = verdict(seed, False), verdict(seed, True)
        assert plain == renamed, f"seed {seed}: {case}"
