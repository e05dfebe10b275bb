"""The Maintainer field of a package that Ubuntu has changed."""

import re
from pathlib import Path

from pkgtools.core.edits import Edit
from pkgtools.core.errors import PkgtoolsError
from pkgtools.distros.debian.control import CONTROL, Paragraph, read_control

UBUNTU_DEVELOPERS = "Ubuntu Developers <ubuntu-devel-discuss@lists.ubuntu.com>"
ORIGINAL_MAINTAINER = "XSBC-Original-Maintainer"


def is_ubuntu_address(maintainer: str) -> bool:
    return bool(re.search(r"[@.](?:ubuntu|canonical)\.com\b", maintainer, re.IGNORECASE))


def maintainer_edits(tree: Path) -> list[Edit]:
    """Edits for debian/control, and for the templates and variants that it may be made from again."""
    source = read_control(tree).source
    if not source.get("Maintainer"):
        raise PkgtoolsError(
            f"{tree / CONTROL} has no Maintainer", hint="add the field to its first paragraph"
        )
    if is_ubuntu_address(source.get("Maintainer")):
        return []
    edits = [_edit(source)]
    for path in sorted((tree / "debian").glob("control.*")):
        if path.suffix in (".orig", ".rej", ".bak") or path.resolve() == (tree / CONTROL).resolve():
            continue
        try:
            variant = read_control(tree, f"debian/{path.name}").source
        except PkgtoolsError:
            continue  # a fragment, or a template in another syntax
        same_source = variant.get("Source") == source.get("Source") or path.suffix == ".in"
        if same_source and variant.get("Maintainer") == source.get("Maintainer"):
            edits.append(_edit(variant))
    return edits


def _edit(source: Paragraph) -> Edit:
    field = source.field("Maintainer")
    assert field
    new = UBUNTU_DEVELOPERS
    if not source.field(ORIGINAL_MAINTAINER):
        new += f"\n{ORIGINAL_MAINTAINER}: {field.raw}"
    return Edit(field.value_span, field.raw, new)
