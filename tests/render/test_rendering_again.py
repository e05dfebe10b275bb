"""What a render takes over from the one before it."""

import pytest

from tests.render.projects import control, recipe
from tests.support import call, needs, write_tree


def test_build_sh_remembers_its_version(render, here):
    render("--distro script --cpu --pkg-version 2.9.1")
    render("--check")
    render("--cpu")
    assert "2.9.1" not in (here / "build.sh").read_text()


@needs("dpkg-source")
def test_another_flavour_in_the_same_folder_still_makes_a_source_package(render, here):
    write_tree(here, {"pkgtools.toml": recipe()})
    render("--cpu")
    assert "dch --package demo-rocm" in render("--rocm 7.2").stderr
    assert (control(here)[0]["Source"], control(here)[1]["Package"]) == ("demo", "demo-rocm")
    call("dpkg-source", "-b", ".", cwd=here)


def test_one_flavours_toolchain_moves_alone(render, here):
    write_tree(here, {"pkgtools.toml": recipe('[arch]\nflavours = ["cuda", "rocm"]')})
    render("--distro arch --cuda 12.9")
    render("--rocm 7.2")
    assert "pkgname = demo-cuda12.9" in (here / ".SRCINFO").read_text()


def test_the_last_render_chooses_among_the_recipes_toolchains(render, here):
    write_tree(here, {"pkgtools.toml": recipe(rocm="7.2", cuda="12.4")})
    render("--gpu-targets gfx1100")
    render("--check")


def test_a_hand_edit_that_the_recipe_undoes_is_named(render, here):
    write_tree(here, {"pkgtools.toml": recipe(distro="arch", maintainer="Old <old@example.org>")})
    render()
    text = (here / "PKGBUILD").read_text()
    (here / "PKGBUILD").write_text(text.replace("Old <", "New <").replace("pkgver=1.0", "pkgver=1.1"))
    warnings = render().stderr
    assert "replaces New" in warnings and "from 1.1 to 1.0" in warnings


def test_a_hyphen_or_an_underscore_still_gives_a_debian_package(render, here):
    write_tree(here, {"pkgtools.toml": recipe(name="my_lib", version="1.0-rc1")})
    render()
    assert (here / "debian/changelog").read_text().startswith("my-lib (1.0-rc1-1)")
    assert control(here)[1]["Package"] == "my-lib"
    render("--check")


@pytest.mark.parametrize("version", ["1.0_beta", "1.0-"])
def test_a_version_that_dpkg_refuses_is_refused(render, version):
    assert "cannot be a Debian version" in render(f"--pkg-version {version}", status=2).stderr
