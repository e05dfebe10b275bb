import os
import shutil
from pathlib import Path

import pytest

from pkgtools.guard.hook import install_hook


@pytest.fixture(scope="session")
def compiled_hook(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("not installed: cc")
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        install_hook(tmp_path_factory.mktemp("hook"))
    return cache


@pytest.fixture
def warm_cache(compiled_hook, isolated_user):
    """Spares each test the compiling of the library."""
    shutil.copytree(compiled_hook, os.environ["XDG_CACHE_HOME"], dirs_exist_ok=True)
    return Path(os.environ["XDG_CACHE_HOME"]) / "pkgtools"
