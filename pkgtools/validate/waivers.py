"""Comments that accept a finding: `# pkgtools: allow RULE: REASON`, or `allow-file` for a whole file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from pkgtools.core.errors import suggestion
from pkgtools.core.findings import Finding, Severity
from pkgtools.core.values import Span
from pkgtools.validate.catalogue import INVALID_WAIVER, RULES, UNUSED_WAIVER

_WAIVER = re.compile(r"#\s*pkgtools\s*:\s*allow(-file)?\b([^:]*):?(.*)", re.IGNORECASE)


class Waiver(NamedTuple):
    rule: str
    reason: str
    span: Span
    statement: int  # the first line of the one that it covers, or 0 for the whole file


def apply_waivers(findings: Sequence[Finding], files: Mapping[str, str], *, complete: bool) -> list[Finding]:
    """Waived findings become notes. Only a `complete` check, with a root, can call a waiver unused."""
    marked = {name: text.split("\n") for name, text in files.items() if _WAIVER.search(text)}
    statements = {name: _statements(lines) for name, lines in marked.items()}
    results, waivers = [], {}
    for waiver in (w for name, lines in marked.items() for w in _waivers(name, lines, statements[name])):
        if fault := _fault(waiver):
            results.append(fault)
        else:
            waivers[waiver.span.file, waiver.statement, waiver.rule] = waiver
    unused = dict(waivers)
    for finding in findings:
        file, line = finding.span[:2]
        keys = [(file, place, finding.rule) for place in (statements.get(file, {}).get(line, 0), 0)]
        covering = [waivers[key] for key in keys if key in waivers]
        for key in keys:
            unused.pop(key, None)
        results.append(_waived(finding, covering[0]) if covering else finding)
    return results + [
        UNUSED_WAIVER.at(
            waiver.span, waiver.rule, f"nothing here breaks {waiver.rule}", hint="remove the waiver"
        )
        for waiver in unused.values()
        if complete
    ]


def _statements(lines: list[str]) -> dict[int, int]:
    """For each line, where its statement starts. The comments above a statement are a part of it."""
    starts, start = {}, 1
    for number, line in enumerate(lines, 1):
        starts[number] = start
        if not (line.endswith("\\") or line.lstrip().startswith("#")):
            start = number + 1
    return starts


def _waivers(name: str, lines: list[str], statements: dict[int, int]) -> Iterator[Waiver]:
    for number, line in enumerate(lines, 1):
        if match := _WAIVER.search(line):
            for rule in re.findall(r"[^,\s]+", match[2].lower()) or [""]:
                yield Waiver(
                    rule, match[3].strip(), Span(name, number), 0 if match[1] else statements[number]
                )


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
