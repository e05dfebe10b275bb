import shutil

import pytest

from tests.support import REPOSITORY


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


@pytest.fixture
def here(tmp_path):
    return tmp_path / "project"


@pytest.fixture
def saxpy(here):
    left_over = shutil.ignore_patterns("debian", "obj-*", "build*", "PKGBUILD", ".*")
    return shutil.copytree(REPOSITORY / "examples/saxpy", here, dirs_exist_ok=True, ignore=left_over)


@pytest.fixture
def render(pkgtools):
    """Renders with these flags, and insists on the exit status."""

    def run(flags="", status=0):
        result = pkgtools("render", *flags.split())
        assert result.exit_code == status, result.output
        return result

    return run
