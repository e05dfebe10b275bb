"""The order in which to upload packages that are built with one another."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from pkgtools.core.errors import PkgtoolsError
from pkgtools.distros.debian.control import Control


def upload_order(controls: Mapping[str, Control]) -> list[str]:
    """The sources, each after those whose binaries its build installs."""
    makers = {
        name: source
        for source, control in controls.items()
        for binary in control.binaries
        for name in (binary.get("Package"), *_names(binary.get("Provides")))
    }
    sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(controls, ()))
    for source, control in controls.items():
        needs = (option.name for clause in control.build_depends() for option in clause.alternatives)
        sorter.add(source, *(makers[name] for name in needs if makers.get(name, source) != source))
    try:
        return list(sorter.static_order())
    except CycleError as error:
        raise PkgtoolsError(
            f"these packages are built with one another: {' -> '.join(reversed(error.args[1]))}",
            hint="prepare one of them by itself, and upload it first",
        ) from error


def _names(relations: str) -> list[str]:
    return re.findall(r"(?:^|,)\s*([a-z0-9][a-z0-9+.-]+)", relations)
