import pytest

from tests.retarget.trees import left_of, retarget

RECIPE = """name = "demo"
version = "1.0"
summary = "a demo"
license = "MIT"
build-system = "cmake"
backends = ["rocm", "cuda"]
"""


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def render(pkgtools, *flags):
    done = pkgtools("render", *flags)
    assert done.exit_code == 0, done.output


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


@pytest.mark.parametrize("flags", ["rocm=7.2", "llvm=22", "suite=stonking"])
def test_the_next_render_agrees(pkgtools, tmp_path, flags):
    render(pkgtools, "--suite", "resolute", "--rocm", "7.1")
    rules = tmp_path / "debian/rules"
    edit(rules, "\n%:", "\nexport MY_LLC = /usr/lib/llvm-21/bin/llc\n%:")
    edit(tmp_path / "debian/control", " cmake,", " cmake,\n lld-21,")
    changelog = (tmp_path / "debian/changelog").read_text()

    plan = retarget(tmp_path, flags)
    assert plan.rendered and plan.moves == (("ROCm", "7.1", "7.2"), ("LLVM", "21", "22"))
    assert "-21" not in rules.read_text() + (tmp_path / "debian/control").read_text()
    assert "MY_LLC = /usr/lib/llvm-22/bin/llc" in rules.read_text()
    assert ("dependency", "rocm-device-libs-21", "rocm-device-libs-22") in [e[2:] for e in plan.edits]
    assert (tmp_path / "debian/changelog").read_text() == changelog
    assert pkgtools("render", "--check").exit_code == 0


def test_the_recipe_moves_too(pkgtools, tmp_path):
    (tmp_path / "pkgtools.toml").write_text(RECIPE + 'suite = "sid"\nrocm = "7.0" # ours\n')
    render(pkgtools)
    retarget(tmp_path, "rocm=7.2")
    assert 'rocm = "7.2" # ours' in (tmp_path / "pkgtools.toml").read_text()
    assert pkgtools("render", "--check").exit_code == 0


def test_a_version_that_the_recipe_spells_out_is_listed(pkgtools, tmp_path):
    (tmp_path / "pkgtools.toml").write_text(RECIPE + 'environment = { LLC = "llc-21" }\n')
    render(pkgtools, "--rocm", "7.0")
    assert "change it in pkgtools.toml" in left_of(retarget(tmp_path, "rocm=7.2"))[0]
    assert pkgtools("render", "--check").exit_code == 0


def test_arch(pkgtools, tmp_path):
    (tmp_path / "pkgtools.toml").write_text(RECIPE)
    render(pkgtools, "--distro", "arch", "--cuda", "12.9")
    assert retarget(tmp_path, "cuda=13.4").moves[0] == ("CUDA", "12.9", "13.4")
    assert "12.9" not in (tmp_path / "PKGBUILD").read_text() + (tmp_path / ".SRCINFO").read_text()
    assert pkgtools("render", "--check").exit_code == 0


def test_an_old_path_put_back_into_the_block_is_mended(pkgtools, tmp_path):
    render(pkgtools, "--suite", "sid", "--rocm", "7.2")
    rules = tmp_path / "debian/rules"
    good = rules.read_text()
    edit(rules, "llvm-22/lib/clang/22", "llvm-21/lib/clang/21")
    assert not retarget(tmp_path, "rocm=7.2").rendered
    assert rules.read_text() == good


def test_without_its_recipe_the_block_is_edited_and_stamped(pkgtools, tmp_path):
    (tmp_path / "elsewhere.toml").write_text(RECIPE)
    again = ("--recipe", "elsewhere.toml", "-o", "out")
    render(pkgtools, *again, "--suite", "resolute", "--rocm", "7.1")
    assert "is not here" in retarget(tmp_path / "out", "rocm=7.2").warnings[-1]
    render(pkgtools, *again)
    assert "llvm-22" in (tmp_path / "out/debian/rules").read_text()
    assert "-21" not in (tmp_path / "out/debian/control").read_text()
