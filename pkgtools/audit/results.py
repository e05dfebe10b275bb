"""What an audit finds."""

from dataclasses import dataclass
from typing import NamedTuple

from pkgtools.core.findings import Report


class Coverage(NamedTuple):
    """How much x86-64 code was looked at, and what became of the functions above the baseline."""

    code_bytes: int = 0
    searched_bytes: int = (
        0  # those in a function; the rest is padding, data, or code that nothing is seen to reach
    )
    functions: int = 0
    above_baseline: int = 0
    leaks: int = 0


@dataclass(frozen=True)
class Binary:
    """One ELF file or container of GPU code. A member of an archive is named ARCHIVE/MEMBER."""

    name: str
    is_member: bool = False
    machine: str = ""
    report: Report = Report()  # noqa: RUF009
    coverage: Coverage | None = None
    modules: tuple[frozenset[str], ...] = ()  # the GPU targets of each compilation unit
    gpu_targets: tuple[str, ...] = ()
    is_gpu_file: bool = False


@dataclass(frozen=True)
class Audit:
    baseline: str
    report: Report
    binaries: tuple[Binary, ...]
    gpu_targets: tuple[str, ...]  # all that there is code for
    served_gpus: tuple[str, ...]  # those of the wanted GPUs that no file lacks

    @property
    def coverage(self) -> Coverage:
        each = [binary.coverage for binary in self.binaries if binary.coverage]
        return Coverage(*map(sum, zip(*each, strict=True)))
