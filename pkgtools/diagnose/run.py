"""Naming the cause of a failed build from its log."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from pkgtools.core.errors import PkgtoolsError
from pkgtools.diagnose.catalog import WRAPPERS, load_catalog
from pkgtools.diagnose.details import gather_details, specific_fixes
from pkgtools.diagnose.judge import Failure
from pkgtools.diagnose.log import Line, blocks
from pkgtools.diagnose.matching import MISSING_KINDS
from pkgtools.diagnose.scan import scan

UNKNOWN = "unknown"
INCONCLUSIVE = "inconclusive"

_FOR_FIXES_ONLY = {"search", *MISSING_KINDS}
_WHAT_TO_COLLECT = (
    "keep the whole log, with both streams: `COMMAND 2>&1 | tee build.log`; pip needs -v",
    "look above this part for the first `FAILED:` block: ninja goes on printing long after it",
    "run the build again where it stopped, with one job (`ninja -j1`), so that the error comes last",
    "a compiler that is killed may print nothing: check `journalctl -k | grep -i 'out of memory'`",
)


@dataclass(frozen=True)
class Diagnosis:
    cause: str | None  # an id, "unknown" or "inconclusive"; None if the log shows no failure
    summary: str
    evidence: Line | None = None
    context: tuple[Line, ...] = ()
    fixes: tuple[str, ...] = ()
    details: Mapping[str, str] = field(default_factory=dict)

    @property
    def line(self) -> int | None:
        return self.evidence.number if self.evidence else None


def diagnose_file(path: Path) -> Diagnosis:
    """The first real failure in a log, which may be compressed."""
    try:
        with open(path, "rb") as file:
            return diagnose_stream(file, str(path))
    except OSError as error:
        raise PkgtoolsError(
            f"cannot read {path}: {error.strerror}", hint="name a log file, or - for standard input"
        ) from error


def diagnose_stream(stream: IO[bytes], name: str = "the log") -> Diagnosis:
    failure, head, last_line = scan(blocks(stream, name), load_catalog())
    if failure is None:
        return _no_failure(last_line)
    if failure.cause:
        details = gather_details(failure, head)
        fixes = specific_fixes(failure.cause, details)
        shown = {key: value for key, value in details.items() if value and key not in _FOR_FIXES_ONLY}
        return Diagnosis(failure.cause.id, failure.cause.summary, failure.line, failure.context, fixes, shown)
    return _without_cause(failure)


def _without_cause(failure: Failure) -> Diagnosis:
    if failure.sign in WRAPPERS:
        summary = "the build failed, but this log does not hold the error"
        return Diagnosis(INCONCLUSIVE, summary, None, failure.context, _WHAT_TO_COLLECT)
    advice = ("this is the first error in the log; --excerpt prints the part to put in a bug report",)
    return Diagnosis(UNKNOWN, "a real error, of no kind that is known", failure.line, failure.context, advice)


def _no_failure(last_line: Line | None) -> Diagnosis:
    if last_line is None:
        return Diagnosis(None, "the log is empty", fixes=(_WHAT_TO_COLLECT[0],))
    step = re.match(r"\[(\d{1,9})/(\d{1,9})\]", last_line.plain)
    if step and int(step[1]) + 1 < int(step[2]):
        summary = f"the log shows no failure, but it stops at step {step[1]} of {step[2]}"
        return Diagnosis(None, summary, fixes=(_WHAT_TO_COLLECT[-1],))
    return Diagnosis(None, "the log shows no failure")
