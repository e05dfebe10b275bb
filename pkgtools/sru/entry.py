"""The changelog entry of an SRU."""

from datetime import datetime

from pkgtools.core.clock import changelog_date
from pkgtools.sru.evidence import Evidence
from pkgtools.sru.maintainer import ORIGINAL_MAINTAINER
from pkgtools.sru.prose import wrapped


def changelog_entry(evidence: Evidence, author: str, moment: datetime) -> str:
    closes = f"(LP: #{evidence.bug})"
    if evidence.differences:
        lines = [wrapped(f"Build with {evidence.destination} {closes}:", "  * ")]
        lines += [wrapped(text, "    - ") for text in edits_by_file(evidence)]
    else:
        lines = [wrapped(f"No-change rebuild with {evidence.toolchain} {closes}.", "  * ")]
    if evidence.updates_maintainer:
        text = f"debian/control: set Maintainer to Ubuntu Developers; keep Debian's as {ORIGINAL_MAINTAINER}."
        lines.append(wrapped(text, "  * "))
    heading = f"{evidence.source} ({evidence.new_version}) {evidence.series.name}; urgency=medium"
    return "\n\n".join([heading, "\n".join(lines), f" -- {author}  {changelog_date(moment)}", ""])


def edits_by_file(evidence: Evidence) -> list[str]:
    """One sentence an edit. Files with the very same edit share it."""
    files: dict[str, list[str]] = {}
    for difference in evidence.differences:
        files.setdefault(str(difference), []).append(difference.file)
    return [f"{', '.join(names)}: {edit}." for edit, names in files.items()]
