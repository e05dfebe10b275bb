"""Small packages and roots."""

from textwrap import dedent

from tests.roots.archives import Deb, base_system, llvm, rocm, write_chroot
from tests.support import write_tree

TOOLS = Deb("debhelper", "13", ["/usr/bin/dh", "/usr/bin/dh_auto_configure"])


def bitcode(major):
    return f"/usr/lib/llvm-{major}/lib/clang/{major}/amdgcn/bitcode"


def rocm_packages(version, major):
    return [*rocm(f"{version}-1", major), *llvm(major)]


def leftovers(version, major):
    """What stays installable of an older ROCm."""
    return [deb for deb in rocm_packages(version, major) if deb.name.endswith(f"-{major}")]


def debian(directory, rules, depends="debhelper", *, suite="unstable", name="demo", version="1.0-1"):
    """`rules` starts at line 2. In it, four spaces stand for a tab."""
    body = dedent(rules).lstrip("\n").replace("    ", "\t")
    trailer = " -- A Maintainer <a@example.org>  Thu, 01 Jan 2026 00:00:00 +0000"
    files = {
        "debian/rules": f"#!/usr/bin/make -f\n{body}\n%:\n\tdh $@\n",
        "debian/control": f"Source: {name}\nBuild-Depends: {depends}\n\nPackage: {name}\nArchitecture: any\n",
        "debian/changelog": f"{name} ({version}) {suite}; urgency=low\n\n  * Change.\n\n{trailer}\n",
    }
    return write_tree(directory, files)


def pkgbuild(directory, build, *, top="", depends="", name="demo", version="1.0"):
    """`top` is line 6, and `build` starts at line 8."""
    text = (
        f"pkgname={name}\npkgver={version}\npkgrel=1\narch=(x86_64 aarch64)\nmakedepends=({depends})\n{top}\n"
        f"build() {{\n{dedent(build).strip() or ':'}\n}}\npackage() {{ :; }}\n"
    )
    return write_tree(directory, {"PKGBUILD": text})


def plain_root(directory, *paths, contents=()):
    """A tree with no package database."""
    directory.mkdir(parents=True, exist_ok=True)
    files = dict.fromkeys(paths, "") | dict(contents)
    return write_tree(directory, {path.lstrip("/"): text for path, text in files.items()})


def dpkg_root(directory, *packages):
    """A chroot in which these packages are installed."""
    return write_chroot(directory, [*base_system(), TOOLS, *packages])
