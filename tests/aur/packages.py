"""Small packages for the tests of the AUR workflow."""

import json

from pkgtools.distros.arch.srcinfo import srcinfo_text
from tests.support import write_tree


def package(parent, name, lines="", version="1.0", files=None, functions="package() { :; }\n"):
    text = f"pkgname={name}\npkgver={version}\npkgrel=1\narch=(x86_64)\n{lines}\n{functions}"
    return refresh(write_tree(parent / name, {"PKGBUILD": text, **(files or {})}))


def refresh(folder):
    (folder / ".SRCINFO").write_text(srcinfo_text((folder / "PKGBUILD").read_text(), folder))
    return folder


def findings(result):
    return {finding["rule"]: finding for finding in json.loads(result.stdout)["findings"]}
