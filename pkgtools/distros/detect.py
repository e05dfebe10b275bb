"""Which family a folder's packaging belongs to, and the reader for it."""

import importlib
import os
from pathlib import Path
from typing import Protocol, cast

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.packaging import BuildContext, Dependency, Family, Packaging
from pkgtools.core.root import Root

MAIN_FILE: dict[Family, str] = {"debian": "debian/rules", "arch": "PKGBUILD"}


class _Reader(Protocol):
    def read_dependencies(self, directory: Path, context: BuildContext) -> tuple[Dependency, ...]: ...

    def read_packaging(self, directory: Path, context: BuildContext, root: Root | None) -> Packaging: ...


def families_of(directory: Path) -> list[Family]:
    return [family for family, name in MAIN_FILE.items() if os.path.lexists(directory / name)]


def family_of(directory: Path, distro: str | None = None) -> Family:
    """The folder's family. Where it holds both, the distribution decides, and else Debian's is taken."""
    found = families_of(directory)
    if not found:
        problem = "holds no debian/rules and no PKGBUILD" if directory.is_dir() else "is not a folder"
        raise PkgtoolsError(
            f"{directory} {problem}", hint="name the package's top folder, or write one with pkgtools render"
        )
    return "arch" if distro == "arch" and "arch" in found else found[0]


def package_folder(path: Path) -> Path:
    """The package's top folder, given that, its debian/, or a file of its packaging."""
    if families_of(path) or not path.exists():
        return path
    for folder in (path.absolute(), *path.absolute().parents):
        if folder.name == "debian" and "debian" in families_of(folder.parent):
            return Path(os.path.relpath(folder.parent)) if not path.is_absolute() else folder.parent
    return path.parent if path.is_file() else path


def read_dependencies(directory: Path, context: BuildContext) -> tuple[Dependency, ...]:
    return _reader(directory, context).read_dependencies(directory, context)


def read_packaging(directory: Path, context: BuildContext, root: Root | None = None) -> Packaging:
    return _reader(directory, context).read_packaging(directory, context, root)


def upload_suite(directory: Path, family: Family) -> str | None:
    """The suite of the newest changelog entry that has been released."""
    if family != "debian" or not (directory / "debian/changelog").is_file():
        return None
    from pkgtools.distros.debian.changelog import read_changelog

    named = (word for entry in read_changelog(directory).entries() for word in entry.distribution.split()[:1])
    return next((name for name in named if not name.upper().startswith("UNRELEASED")), None)


def dependencies_of_any_build(packaging: Packaging) -> list[str]:
    """The names of the build dependencies, whatever architecture or profile they are restricted to."""
    if packaging.family != "debian":
        return []
    from pkgtools.distros.debian.control import read_control

    clauses = read_control(packaging.directory).build_depends()
    return [alternative.name for clause in clauses for alternative in clause.alternatives]


def _reader(directory: Path, context: BuildContext) -> _Reader:
    # Each reader brings its own parser, so only the one that is needed is imported.
    family = family_of(directory, context.distro)
    return cast(_Reader, importlib.import_module(f"pkgtools.distros.{family}.reader"))
