import pytest

from tests.validate.trees import bitcode, debian, dpkg_root, leftovers, pkgbuild, plain_root, rocm_packages


def test_fix_edits_the_definition_and_nothing_else(check, tmp_path):
    rules = (
        "LLVM = 21  # was 21 in 2021\nexport CC = clang-$(strip $(LLVM))\nexport CXX = /usr/bin/clang++-21"
    )
    package = debian(tmp_path / "p", rules, "hipcc, clang-22")
    file = package / "debian/rules"
    file.write_bytes(file.read_bytes() + b"# caf\xe9\n")
    expected = file.read_bytes().replace(b"= 21", b"= 22").replace(b"++-21", b"++-22")
    result = check(package, "--fix", root=dpkg_root(tmp_path / "root", *rocm_packages("7.2.4", 22)))
    assert (result.status, result.findings, file.read_bytes()) == (0, [], expected)
    assert "+export CXX = /usr/bin/clang++-22" in result.stderr


def test_fix_moves_dependencies_with_the_paths(check, tmp_path):
    root = dpkg_root(tmp_path / "root", *rocm_packages("7.2.4", 22), *leftovers("7.1.1", 21))
    package = debian(
        tmp_path / "p", f"export HIP_DEVICE_LIB_PATH = {bitcode(21)}", "hipcc, rocm-device-libs-21"
    )
    assert check(package, "--fix", root=root).findings == []
    assert "hipcc, rocm-device-libs-22\n" in (package / "debian/control").read_text()


@pytest.mark.parametrize(
    ("rules", "paths"),
    [
        ("export CC = clang-19", ["/usr/bin/clang-20", "/usr/bin/clang-21"]),
        (
            "V = 19\nexport CC = clang-$(V)\nexport FC = flang-$(V)",
            ["/usr/bin/clang-20", "/usr/bin/flang-19"],
        ),
    ],
)
def test_fix_leaves_a_choice_to_a_person(check, tmp_path, rules, paths):
    package = debian(tmp_path / "p", rules)
    before = (package / "debian/rules").read_text()
    assert check(package, "--fix", root=plain_root(tmp_path / "root", *paths)).status == 1
    assert (package / "debian/rules").read_text() == before


def test_fix_turns_lto_off_and_keeps_srcinfo_current(check, tmp_path):
    package = pkgbuild(tmp_path / "p", "make", top="options=(!debug)", depends="cuda")
    (package / ".SRCINFO").write_text("pkgbase = demo\n")
    assert check(package, "--fix").findings == []
    assert "options=('!lto' !debug)" in (package / "PKGBUILD").read_text()
    assert "\toptions = !lto\n" in (package / ".SRCINFO").read_text()


def test_fix_turns_ubuntus_lto_off(check, tmp_path):
    package = debian(
        tmp_path / "p", "export DEB_BUILD_MAINT_OPTIONS = hardening=+all", "hipcc", suite="noble"
    )
    assert check(package, "--fix").findings == []
    assert "= optimize=-lto hardening=+all\n" in (package / "debian/rules").read_text()


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("# pkgtools: allow missing-path: made by a hook\nexport CC = clang-19", [("missing-path", "note")]),
        ("export CC = clang-19# pkgtools: allow missing-path: made by a hook", [("missing-path", "note")]),
        (
            "# pkgtools: allow missing-path: why\n# more\nexport CC = \\\n clang-19",
            [("missing-path", "note")],
        ),
        ("export CC = clang-19\n\n# pkgtools: allow-file missing-path: why", [("missing-path", "note")]),
        (
            "# pkgtools: allow missing-path\nexport CC = clang-19",
            [("invalid-waiver", "warning"), ("missing-path", "error")],
        ),
        (
            "# pkgtools: allow missing-paths: why\nexport CC = clang-19",
            [("invalid-waiver", "warning"), ("missing-path", "error")],
        ),
        (
            "# pkgtools: allow missing-path: why\nA = 1\nexport CC = clang-19",
            [("unused-waiver", "note"), ("missing-path", "error")],
        ),
    ],
)
def test_waivers(check, tmp_path, rules, expected):
    findings = check(debian(tmp_path / "p", rules)).findings
    assert [(finding["rule"], finding["severity"]) for finding in findings] == expected


def test_a_waiver_in_the_control_file(check, tmp_path):
    package = debian(
        tmp_path / "p", "", "debhelper,\n# pkgtools: allow unmet-dependency: it is in NEW\n libnew-dev"
    )
    (finding,) = check(package, root=dpkg_root(tmp_path / "root")).findings
    assert (finding["severity"], finding["notes"]) == ("note", ["waived at line 3: it is in NEW"])
