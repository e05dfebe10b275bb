"""Comments that accept a finding: `# pkgtools: allow RULE: REASON`, or `allow-file` for a whole file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pkgtools.core.errors import suggestion
from pkgtools.core.findings import Finding, Severity
from pkgtools.core.values import Span
from pkgtools.validate.catalogue import INVALID_WAIVER, RULES, UNUSED_WAIVER

_WAIVER = re.compile(r"#[ \t]*pkgtools[ \t]*:[ \t]*allow(-file)?\b([^:]*):?(.*)", re.IGNORECASE)


class Waiver(NamedTuple):
    rule: str
    reason: str
    span: Span
    lines: range | None  # None for the whole file

    def covers(self, finding: Finding) -> bool:
        in_reach = self.lines is None or finding.span.line in self.lines
        return (finding.rule, finding.span.file) == (self.rule, self.span.file) and in_reach


def apply_waivers(findings: Sequence[Finding], files: Mapping[str, str], *, complete: bool) -> list[Finding]:
    """Waived findings become notes. Only a `complete` check, with a root, can call a waiver unused."""
    waivers, faults = [], []
    for waiver in (w for name, text in files.items() for w in _waivers(name, text)):
        if fault := _fault(waiver):
            faults.append(fault)
        else:
            waivers.append(waiver)
    unused = dict.fromkeys(waivers)
    kept = []
    for finding in findings:
        covering = [waiver for waiver in waivers if waiver.covers(finding)]
        for waiver in covering:
            unused.pop(waiver, None)
        kept.append(_waived(finding, covering[0]) if covering else finding)
    if complete:
        faults += [
            UNUSED_WAIVER.at(w.span, w.rule, f"nothing here breaks {w.rule}", hint="remove the waiver")
            for w in unused
        ]
    return kept + faults


def _waivers(name: str, text: str) -> Iterator[Waiver]:
    if not _WAIVER.search(text):
        return
    lines = text.split("\n")
    reach = range(0)  # of a comment above the line at hand: the next statement, with its continuations
    for number in range(len(lines), 0, -1):
        line = lines[number - 1]
        if not line.lstrip().startswith("#"):
            continues = line.endswith("\\") and reach.start == number + 1
            reach = range(number, reach.stop if continues else number + 1)
        if match := _WAIVER.search(line):
            for rule in re.findall(r"[^,\s]+", match[2].lower()) or [""]:
                yield Waiver(rule, match[3].strip(), Span(name, number), None if match[1] else reach)


def _fault(waiver: Waiver) -> Finding | None:
    if not waiver.reason:
        message, hint = "this waiver gives no reason", "write: # pkgtools: allow RULE: REASON"
    elif waiver.rule not in RULES:
        message, hint = f"there is no rule '{waiver.rule}'", suggestion(waiver.rule, RULES)
    else:
        return None
    return INVALID_WAIVER.at(waiver.span, "waiver", message, hint=hint)


def _waived(finding: Finding, waiver: Waiver) -> Finding:
    note = f"waived at line {waiver.span.line}: {waiver.reason}"
    return replace(finding, severity=Severity.NOTE, notes=(note,), hint="", edits=())
