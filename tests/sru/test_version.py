import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pkgtools.sru.series import open_series
from pkgtools.sru.version import Upload, next_version
from tests.support import needs

TABLE = """
2.0-2                       resolute                   2.0-2ubuntu0.1
2.0-2build1                 resolute                   2.0-2ubuntu0.1
2.0-2ubuntu0.1              resolute                   2.0-2ubuntu0.2
2.0-2ubuntu2                26.04                      2.0-2ubuntu2.1
2.0-2ubuntu2.9              Resolute                   2.0-2ubuntu2.10
2.0-2ubuntu13.10            resolute                   2.0-2ubuntu13.11
2.0-2ubuntu0.24.04.1        noble                      2.0-2ubuntu0.24.04.2
2.0-2ubuntu0.24.04          noble                      2.0-2ubuntu0.24.04.1
2.9.1+dfsg-1~exp2ubuntu3    resolute                   2.9.1+dfsg-1~exp2ubuntu3.1
1:2.0~rc1-2~exp1            resolute                   1:2.0~rc1-2~exp1ubuntu0.1
1.0ubuntu1-2                resolute                   1.0ubuntu1-2ubuntu0.1
120+build2-1                resolute                   120+build2-1ubuntu0.1
3.1-1ubuntu2~22.04.1        jammy                      3.1-1ubuntu2~22.04.2
3.1~22.04.1                 jammy                      3.1~22.04.2
2.0                         resolute                   2.0ubuntu0.1
2.0build2                   resolute                   2.0ubuntu0.1
2.0ubuntu                   resolute                   2.0ubuntu0.1
2.0ubuntu0                  resolute                   2.0ubuntu0.1
2ubuntu1                    resolute                   2ubuntu1.1
3.1.2ubuntu.build10         resolute                   3.1.2ubuntu.build10.1
2.66+ubuntu24.04            noble                      2.66+ubuntu24.04.1
2.0-2                       noble    --shared          2.0-2ubuntu0.24.04.1
2.0-2ubuntu1                noble    --shared          2.0-2ubuntu1.24.04.1
2.0-2ubuntu1.24.04.1        noble    --shared          2.0-2ubuntu1.24.04.2
2.0-2ubuntu1.24.04.1        resolute --shared          2.0-2ubuntu1.26.04.1
2.0-2ubuntu2.1              jammy    --upstream=3.1    3.1-0ubuntu0.22.04.1
4:2.0-2                     22.04    --upstream=3.1    4:3.1-0ubuntu0.22.04.1
2.1-1ubuntu2                tenacious --upstream=3.1   3.1-0ubuntu1
3.1-1ubuntu2                jammy    --backport        3.1-1ubuntu2~22.04.1
3.1-1ubuntu2~24.04.3        jammy    --backport        3.1-1ubuntu2~22.04.1
3.1                         jammy    --backport        3.1~22.04.1
2.0-2                       tenacious                  2.0-2ubuntu1
2.0-2ubuntu1                tenacious                  2.0-2ubuntu2
2.0-2ubuntu1.3              tenacious                  2.0-2ubuntu2
2.0-3build2                 27.04                      2.0-3ubuntu1
2.0                         tenacious                  2.0ubuntu1
2.0ubuntu                   tenacious                  2.1ubuntu
2.0-2                       tenacious --rebuild        2.0-2build1
2.0-2build1                 tenacious --rebuild        2.0-2build2
2.0-2ubuntu2                tenacious --rebuild        2.0-2ubuntu3
2.0ubuntu                   tenacious --rebuild        2.0ubuntu.build1
2.0-2ubuntu2.1              resolute --rebuild         2.0-2ubuntu2.2
2.0-2                       noble --below=2.0-2ubuntu1 2.0-2ubuntu0.1
"""


@pytest.mark.parametrize("row", TABLE.strip().split("\n"), ids=lambda row: " ".join(row.split()))
def test_table(pkgtools, row):
    current, suite, *flags, expected = row.split()
    result = pkgtools("sru", "version", current, "--suite", suite, *flags)
    assert (result.exit_code, result.stdout, result.stderr) == (0, expected + "\n", "")


def test_a_rebuild_in_a_stable_series_names_the_preferred_version(pkgtools):
    result = pkgtools("sru", "version", "2.0-2", "--suite", "noble", "--rebuild")
    assert result.stdout == "2.0-2build1\n"
    assert "2.0-2ubuntu0.1" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("2.0-2 --suite questing", "ended"),
        ("2.0-2 --suite sid", "not an Ubuntu series"),
        ("2.0-2 --suite resolut", "resolute"),
        ("v2.0 --suite noble", "not a Debian version"),
        ("2.0- --suite noble", "not a Debian version"),
        ("2_0-1 --suite noble", "not a Debian version"),
        ("2.0-2 --suite noble --upstream 1.9", "+really1.9"),
        ("2.0-2 --suite noble --below 2.0-2", "--shared"),
        ("2.0-2 --suite noble --below 2.0-2ubuntu0.1", "would not sort below"),
        ("2.0-2 --suite noble --below next", "not a Debian version"),
        ("2.0-2 --suite noble --rebuild --shared", "exclude each other"),
        ("2.0-2 --suite tenacious --backport", "development release"),
    ],
)
def test_refusals(pkgtools, arguments, cause):
    result = pkgtools("sru", "version", *arguments.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


SUFFIXES = [
    "ubuntu",
    "ubuntu0",
    "ubuntu3",
    "build1",
    ".1",
    ".9",
    "~exp2",
    "+b1",
    "~24.04.1",
    ".26.04.2",
    "~",
    ".",
]
VERSIONS = st.builds(
    lambda epoch, upstream, revision, suffixes: epoch + upstream + revision + "".join(suffixes),
    st.sampled_from(["", "1:"]),
    st.sampled_from(["2", "2.0", "2.0~rc1", "2.9.1+dfsg", "1.0ubuntu1"]),
    st.sampled_from(["", "-0", "-2", "-1.1", "-beta-3"]),
    st.lists(st.sampled_from(SUFFIXES), max_size=3),
)


def dpkg_says(*comparison):
    return subprocess.run(["dpkg", "--compare-versions", *comparison], capture_output=True).returncode == 0


@needs("dpkg")
@given(VERSIONS)
def test_dpkg_sorts_each_version_upwards(current):
    noble, resolute, development = map(open_series, ("noble", "resolute", "tenacious"))
    uploads = [(noble, Upload.CHANGE), (noble, Upload.SHARED), (noble, Upload.REBUILD)]
    for series, upload in [*uploads, (development, Upload.CHANGE), (development, Upload.REBUILD)]:
        version = next_version(current, series, upload)
        assert dpkg_says(current, "lt", version)
        assert dpkg_says(version, "lt", next_version(version, series, upload))
    if ".04." not in current:
        shared = [next_version(current, series, Upload.SHARED) for series in (noble, resolute)]
        assert dpkg_says(shared[0], "lt", shared[1])
        assert dpkg_says(next_version(current, noble, Upload.BACKPORT), "lt", current)
