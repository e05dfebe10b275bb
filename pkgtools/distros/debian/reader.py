"""A Debian source package, read without running any of it."""

from pathlib import Path

from pkgtools.core.packaging import BuildContext, Dependency
from pkgtools.distros.debian.architectures import architecture
from pkgtools.distros.debian.control import Control, read_control


def read_dependencies(directory: Path, context: BuildContext) -> tuple[Dependency, ...]:
    """The build dependencies that apply to this architecture and these profiles."""
    return _dependencies(read_control(directory), context)


def _dependencies(control: Control, context: BuildContext) -> tuple[Dependency, ...]:
    host = architecture(context.arch)
    dependencies = []
    for clause in control.build_depends():
        relations = tuple(a.relation for a in clause.alternatives if a.applies(host, context.profiles))
        if relations:
            dependencies.append(Dependency(relations, clause.field))
    return tuple(dependencies)
