"""The Ubuntu series that take uploads."""

from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError
from pkgtools.matrix.facts import Matrix
from pkgtools.matrix.load import load_matrix
from pkgtools.matrix.suites import find_suite, match_suite, series_of

_UPLOAD_POCKETS = ("", "-proposed", "-security")


class Series(NamedTuple):
    name: str
    release: str
    development: bool
    newer: tuple["Series", ...] = ()  # those that have to be fixed first


def open_series(name: str, matrix: Matrix | None = None) -> Series:
    """The series that people call `name`, unless it has ended."""
    matrix = matrix or load_matrix()
    suite = match_suite(matrix, name) or find_suite(matrix, name, "ubuntu")
    live = [
        Series(other.name, other.release or "", other.development)
        for other in series_of(matrix, "ubuntu")
        if other.status != "ended"
    ]
    for index, series in enumerate(live):
        if series.name == suite.name:
            return series._replace(newer=tuple(live[index + 1 :]))
    hint = f"choose from: {', '.join(series.name for series in live)}"
    if suite.distro != "ubuntu":
        raise PkgtoolsError(f"'{name}' is not an Ubuntu series", hint=hint)
    raise PkgtoolsError(f"{suite.name} ({suite.release}) has ended, and takes no more updates", hint=hint)


def stable_series(name: str, matrix: Matrix | None = None) -> Series:
    series = open_series(name, matrix)
    if series.development:
        raise PkgtoolsError(
            f"{series.name} is the development release, which takes ordinary uploads and no SRU",
            hint="name a stable series; for this one, use 'pkgtools retarget' and 'pkgtools sru version'",
        )
    return series


def series_in_changelog(distribution: str) -> Series:
    """Launchpad is stricter than people: it takes the code name, with no pocket or one for uploads."""
    if distribution == "UNRELEASED":
        raise PkgtoolsError(
            "the entry is UNRELEASED", hint="name the series: dch --release --distribution NAME"
        )
    series = stable_series(distribution)
    if distribution not in (series.name + pocket for pocket in _UPLOAD_POCKETS):
        raise PkgtoolsError(f"an SRU is not uploaded to '{distribution}'", hint=f"write {series.name}")
    return series
