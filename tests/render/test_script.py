import hashlib
import os
import re
import sys

import pytest

from tests.render.projects import MESON, PYTHON, recipe
from tests.support import REPOSITORY, call, needs, write_tree

CUDA = os.environ.get("TEST_CUDA_12_9")
AURORA = f"--recipe {REPOSITORY}/examples/aurora"
GGML = f"--recipe {REPOSITORY}/examples/ggml"


@needs("shellcheck")
@pytest.mark.parametrize(
    "flags", ["--cpu", "--cuda 12.9 --gcc 13", "--rocm 7.2", AURORA, f"{GGML} --xpu 2025.3"]
)
def test_scripts_are_clean_under_shellcheck(render, flags):
    render(f"--distro script {flags}")
    assert call("shellcheck", "build.sh").stdout == ""


def test_aurora_warns_that_ipex_has_ended_and_ends_with_it(render, here):
    assert re.search("IPEX.*ended", render(AURORA).stderr)
    assert "export TORCH_XPU_ARCH_LIST=pvc" in (here / "build.sh").read_text()
    assert "IPEX" in render(f"{AURORA} --pkg-version 2.9.1", status=2).stderr


def test_ggml_renders_for_each_of_its_targets(render, here):
    render(f"{GGML} --all")
    assert "-DGGML_HIP=ON" in (here / "sid-rocm7.2/debian/rules").read_text()
    assert "-DGGML_SYCL=ON" in (here / "arch-xpu2026.0/PKGBUILD").read_text()


@needs("git", "meson", "curl")
def test_a_wheel_and_a_component_build_in_order_and_a_failed_run_resumes(render, here, tmp_path):
    write_tree(tmp_path / "origin", PYTHON)
    for command in (
        "init",
        "add .",
        "-c user.name=T -c user.email=t@example.org commit -m First",
        "tag v0.3",
    ):
        call("git", *command.split(), cwd=tmp_path / "origin")
    write_tree(tmp_path / "greet", MESON)
    call("tar", "-C", tmp_path, "-cf", tmp_path / "greet.tar", "greet")
    digest = hashlib.sha256((tmp_path / "greet.tar").read_bytes()).hexdigest()
    more = f"""source = {{ git = "file://{tmp_path}/origin", tag = "v{{version}}" }}
smoke-test = "python3 -c 'import tiny_sum; print(tiny_sum.add(40, 2))'"
[[components]]
name = "greet"
build-system = "meson"
source = {{ url = "file://{tmp_path}/greet.tar", sha256 = "{digest}" }}
options = {{ word = "bye" }}
environment = {{ FLAG = "{tmp_path}/mended" }}
prepare = ['test -e "$FLAG" && true']
smoke-test = "greet"
"""
    write_tree(here, {"pkgtools.toml": recipe(more, name="tiny-sum", version="0.3", build_system="python")})
    render("--distro script")
    failed = call("./build.sh", check=False, env={"PYTHON": sys.executable})
    assert failed.returncode and "'prepare greet' failed" in failed.stderr

    (tmp_path / "mended").touch()
    resumed = call("./build.sh", env={"PYTHON": sys.executable}).stdout
    assert "build tiny-sum: already done" in resumed and "] 42\n" in resumed and "] bye world\n" in resumed
    assert [wheel.name.lower() for wheel in here.glob("build-*/wheels/*")] == [
        "tiny_sum-0.3-py3-none-any.whl"
    ]
    assert re.match(r"\[\d{4}-\d\d-\d\d \d\d:", next(here.glob("build-*/logs/*.log")).read_text())


def test_an_editable_install_of_a_local_tree_with_a_patch(render, here):
    patch = "--- a/tiny_sum/__init__.py\n+++ b/tiny_sum/__init__.py\n@@ -1,2 +1,3 @@\n+MARK = '$(id)'\n"
    patch += " def add(a, b):\n     return a + b\n"
    smoke_test = "python3 -c 'import tiny_sum; print(tiny_sum.MARK, tiny_sum.__file__)'"
    text = recipe(build_system="python", patches=["mark.patch"], smoke_test=smoke_test)
    write_tree(here, {**PYTHON, "pkgtools.toml": text, "mark.patch": patch})
    render("--distro script")
    assert (
        f"$(id) {here}/tiny_sum/__init__.py"
        in call("./build.sh", "--editable", env={"PYTHON": sys.executable}).stdout
    )


@needs("cmake", "ninja")
@pytest.mark.skipif(
    not os.path.exists("/usr/share/modules/init/bash"), reason="not installed: environment-modules"
)
@pytest.mark.skipif(not CUDA, reason="TEST_CUDA_12_9 does not name a CUDA 12.9 prefix")
def test_a_module_brings_the_toolkit_and_another_version_is_caught_at_once(render, saxpy, tmp_path):
    write_tree(tmp_path, {"modules/cuda": f"#%Module\nprepend-path PATH {CUDA}/bin\n"})
    with open(saxpy / "pkgtools.toml", "a") as file:
        file.write('[script]\nmodules = ["cuda"]\n')
    env = {"MODULEPATH": str(tmp_path / "modules"), "CUDA_HOME": ""}
    render("--distro script --cuda 12.8")
    assert "is not of CUDA 12.8" in call("./build.sh", env=env, check=False).stdout
    render("--distro script --cuda 12.9 --gpu-targets 8.6")
    assert re.search("saxpy: (verified|not verified on a GPU)", call("./build.sh", env=env).stdout)
