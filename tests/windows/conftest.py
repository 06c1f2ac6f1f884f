import pytest
import wine
from lab import Lab


@pytest.fixture(scope="session", autouse=True)
def prefix():
    wine.set_up()


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
