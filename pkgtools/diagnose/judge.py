"""Choosing the first real failure among the signs of a log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pkgtools.diagnose.catalog import Cause, Sign
from pkgtools.diagnose.log import Line
from pkgtools.diagnose.matching import Match

LINES_BEFORE = 12
LINES_AFTER = 25

# How far, in lines, one sign can bear on another.
_HINT_REACH = 12
_STEP_REACH = 400

_MANY_WRAPPERS = 200


@dataclass(frozen=True)
class Failure:
    sign: Sign
    cause: Cause | None
    details: Mapping[str, str]
    line: Line
    context: tuple[Line, ...]


class Judge:
    """Takes signs in order. The first error stands, unless the build survives it or another explains it."""

    def __init__(self) -> None:
        self._error: Failure | None = None
        self._doubtful: Failure | None = None  # counts only if a failure follows
        self._latest_doubt: Line | None = None
        self._wrapper: Failure | None = None  # the first word of a failure that gives no reason
        self._before_success: Failure | None = None
        self._ninja_step = 0  # the line where the output of a failed step began
        self._wrappers = 0
        self._step_ended = self._build_ended = False

    @property
    def steps_fail_silently(self) -> bool:
        """Whether so many steps failed with no error that one more is not worth a close look."""
        return self._error is None and self._wrappers > _MANY_WRAPPERS

    @property
    def has_suspect(self) -> bool:
        return bool(self._error or self._wrapper)

    def is_settled(self, line_number: int) -> bool:
        """Whether further errors can change nothing."""
        return self._error is not None and line_number - self._error.line.number > _STEP_REACH

    def take(self, match: Match, lines: Sequence[Line]) -> None:
        context = tuple(lines[max(match.position - LINES_BEFORE, 0) : match.position + LINES_AFTER])
        seen = Failure(match.sign, match.cause, match.details, lines[match.position], context)
        match match.sign:
            case Sign.MESSAGE | Sign.ERROR | Sign.REPORT:
                self._take_error(seen)
            case Sign.HINT | Sign.WARNING | Sign.COMPLAINT:
                self._take_doubtful(seen)
            case Sign.NOTE:
                self._take_note(seen)
            case Sign.STEP_FAILED | Sign.BUILD_FAILED:
                self._take_wrapper(seen)
            case Sign.STEP_PASSED if not self._wrapper:
                self._forgive()
            case Sign.WENT_ON if not self._build_ended:
                self._forgive()
            case Sign.BUILD_PASSED:
                # pip and AUR helpers build several packages, and name those that failed only at the end.
                self._before_success = self._before_success or (self._error if self._build_ended else None)
                self._forgive()

    def verdict(self, last_lines: Sequence[Line]) -> Failure | None:
        doubtful = self._doubtful
        if doubtful and doubtful.sign is Sign.WARNING:
            counts = self._wrapper is not None  # pip reports a failure before it prints the output
        else:
            counts = self._latest_doubt in last_lines[-3:]
        before_success = self._before_success if self._wrapper else None
        return self._error or before_success or (doubtful if counts else None) or self._wrapper

    def _forgive(self) -> None:
        self._error = self._doubtful = self._wrapper = None
        self._wrappers = 0
        self._step_ended = self._build_ended = False

    def _recent_doubt(self, seen: Failure) -> Failure | None:
        doubtful = self._doubtful
        reach = _STEP_REACH if doubtful and doubtful.sign is Sign.WARNING else _HINT_REACH
        return doubtful if doubtful and seen.line.number - doubtful.line.number <= reach else None

    def _take_error(self, seen: Failure) -> None:
        if self._error is None:
            doubtful = self._recent_doubt(seen)
            explains = doubtful and doubtful.cause and _is_fallout(seen, doubtful)
            self._error = doubtful if explains else seen
        elif (self._is_open(seen) and _replaces(seen, self._error)) or _explains(seen, self._error):
            self._error = seen
        elif self._is_open(seen) and seen.cause is self._error.cause and not self._error.details:
            self._error = replace(self._error, details=seen.details)

    def _take_doubtful(self, seen: Failure) -> None:
        error, earlier = self._error, self._recent_doubt(seen)
        self._latest_doubt = seen.line
        if error is None and self._ninja_step and seen.line.number - self._ninja_step <= _HINT_REACH:
            self._error = seen
        elif error and error.sign is not Sign.ERROR and self._is_open(seen) and _says_more(seen, error):
            self._error = seen if seen.sign is Sign.HINT else error
        elif earlier is None or _says_more(seen, earlier) or seen.sign is Sign.WARNING:
            self._doubtful = seen

    def _take_note(self, seen: Failure) -> None:
        error = self._error
        if error and self._is_open(seen) and (error.sign is Sign.ERROR or error.cause is seen.cause):
            self._error = replace(
                error, sign=Sign.MESSAGE, cause=seen.cause, details={**seen.details, **error.details}
            )

    def _take_wrapper(self, seen: Failure) -> None:
        self._wrapper = self._wrapper or seen
        self._wrappers += 1
        # ninja says FAILED before the step's output; all others come after it.
        if seen.line.plain.startswith("FAILED"):
            self._ninja_step = seen.line.number
        else:
            self._error = self._error or self._recent_doubt(seen)
        if self._error:
            self._build_ended |= seen.sign is Sign.BUILD_FAILED
            is_report = self._error.sign is Sign.REPORT
            self._step_ended |= not is_report or self._build_ended or "Configuring" in seen.line.plain

    def _is_open(self, seen: Failure) -> bool:
        """Whether a sign belongs to the step of the first error."""
        return not self._step_ended and not self.is_settled(seen.line.number)


def _says_more(later: Failure, first: Failure) -> bool:
    """Whether it names a cause where the first names none, a deeper one, or what is missing."""
    if later.cause is None or first.cause is None:
        return later.cause is not None
    if later.cause.id in first.cause.yields_to:
        return True
    nameless = first.sign is Sign.HINT and not first.details
    return nameless and bool(later.details) and first.cause.id not in later.cause.yields_to


def _is_fallout(error: Failure, doubtful: Failure) -> bool:
    """Whether an error is what one would expect after that hint or warning."""
    assert doubtful.cause
    is_unresolved = "undefined reference" in error.line.plain
    if error.cause:
        return doubtful.cause.id in error.cause.yields_to or (is_unresolved and doubtful.sign is Sign.WARNING)
    return error.sign is Sign.REPORT or is_unresolved


def _explains(later: Failure, first: Failure) -> bool:
    """A kill or a full disk hits several steps at once, and those that say why may not be the first."""
    if later.cause is None or later.cause is first.cause or not later.cause.fallout:
        return False
    is_near = later.line.number - first.line.number <= _STEP_REACH
    return is_near and bool(re.search(later.cause.fallout, first.line.plain))


def _replaces(later: Failure, first: Failure) -> bool:
    if first.cause:
        # A hint before a report stands in for its text only until that text proves a cause.
        is_near = later.line.number - first.line.number <= _HINT_REACH
        is_proof = first.sign is Sign.HINT and later.sign is Sign.MESSAGE and later.cause is not first.cause
        return _says_more(later, first) or (is_proof and is_near and not _is_fallout(later, first))
    if first.sign is Sign.ERROR:
        return later.cause is not None and not later.cause.only_if_first
    return later.sign is not Sign.REPORT
