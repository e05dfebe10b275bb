"""pacman repositories made by the real repo-add, and roots made by the real pacman."""

import os
from dataclasses import dataclass

import zstandard

from tests.roots.archives import contents_of, tar_bytes
from tests.support import call, needs, write_tree

needs_pacman = needs("pacman", "repo-add", "bsdtar", *(() if os.geteuid() == 0 else ("fakeroot",)))


@dataclass
class Pkg:
    """`files` is as for a Deb. The relations are separated by spaces."""

    name: str
    version: str = "1-1"
    files: object = ()
    depends: str = ""
    provides: str = ""
    conflicts: str = ""


def write_package(directory, pkg):
    relations = {"depend": pkg.depends, "provides": pkg.provides, "conflict": pkg.conflicts}
    info = f"pkgname = {pkg.name}\npkgbase = {pkg.name}\npkgver = {pkg.version}\narch = x86_64\nsize = 1\n"
    info += "".join(f"{key} = {word}\n" for key, words in relations.items() for word in words.split())
    name = f"{pkg.name}-{pkg.version}-x86_64.pkg.tar.zst"
    data = zstandard.compress(tar_bytes({"/.PKGINFO": info, **contents_of(pkg.files)}))
    return write_tree(directory, {name: data}) / name


def write_repository(directory, name, pkgs):
    """Writes DIRECTORY/NAME.db and NAME.files beside the packages."""
    call("repo-add", "-q", directory / f"{name}.db.tar.gz", *(write_package(directory, pkg) for pkg in pkgs))
    return directory


def pacman(root, *arguments, check=True):
    places = {"dbpath": "var/lib/pacman", "cachedir": "var/cache/pacman", "hookdir": "etc/pacman.d/hooks"}
    for place in places.values():
        (root / place).mkdir(parents=True, exist_ok=True)
    return call(
        *(() if os.geteuid() == 0 else ("fakeroot",)),
        *(
            "pacman",
            "--root",
            root,
            "--config",
            root / "etc/pacman.conf",
            "--logfile",
            os.devnull,
            "--noconfirm",
        ),
        *(f"--{option}={root / place}" for option, place in places.items()),
        *arguments,
        check=check,
    )


def write_root(root, repositories, install):
    """A root with these packages. `repositories` maps each name to its directory, in pacman.conf's order."""
    sections = "".join(f"[{name}]\nServer = file://{place}\n" for name, place in repositories.items())
    write_tree(root, {"etc/pacman.conf": f"[options]\nArchitecture = x86_64\nSigLevel = Never\n{sections}"})
    pacman(root, "-Sy", "--noscriptlet", *install)
    return root
