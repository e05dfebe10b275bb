import pytest

from pkgtools.core.errors import PkgtoolsError
from pkgtools.distros.debian.changelog import parse_changelog

CHANGELOG = """
demo (1:2.0+dfsg-3) UNRELEASED; urgency=Medium

  * Move to LLVM 22.
    (Closes: #123456)

 --

demo (1.0-1) unstable; urgency=low

  * Initial release.

 -- A Maintainer <a@example.org>  Fri, 02 Dec 2022 02:19:53 +0100

Local variables:
"""


def test_entries_and_their_places():
    new, old = parse_changelog(CHANGELOG).entries()
    assert new[:4] == ("demo", "1:2.0+dfsg-3", "UNRELEASED", "medium")
    assert (new.maintainer, old.maintainer) == ("", "A Maintainer <a@example.org>")
    spans = (new.version_span, new.changes_span, old.distribution_span, old.trailer_span)
    assert [(CHANGELOG[span.start : span.end], span.line) for span in spans] == [
        ("1:2.0+dfsg-3", 2),
        ("  * Move to LLVM 22.\n    (Closes: #123456)", 4),
        ("unstable", 9),
        (" -- A Maintainer <a@example.org>  Fri, 02 Dec 2022 02:19:53 +0100", 13),
    ]


@pytest.mark.parametrize("text", ["", "demo 1.0 unstable\n" + CHANGELOG])
def test_a_damaged_first_entry_is_not_skipped(text):
    with pytest.raises(PkgtoolsError, match="not the heading"):
        parse_changelog(text)
