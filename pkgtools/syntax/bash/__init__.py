"""Bash, read without running it. What cannot be evaluated is unknown, fragment by fragment."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pkgtools.syntax.bash.script import Script, run_script

__all__ = ["Script", "run_script"]


def __getattr__(name: str) -> object:
    # On first use, so that importing one module of this package does not load them all.
    if name not in __all__:
        raise AttributeError(name)
    from pkgtools.syntax.bash import script

    return getattr(script, name)
