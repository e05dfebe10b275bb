"""What a rendered file says of itself."""

from pathlib import Path

from pkgtools.core.edits import inside
from pkgtools.core.packaging import Family
from pkgtools.core.target import Request
from pkgtools.core.text import read_text
from pkgtools.distros.detect import MAIN_FILE


def recorded_request(directory: Path, family: Family) -> Request | None:
    # Most packaging is written by hand, and need not pay for importing the renderer.
    if "# >>> pkgtools" not in read_text(inside(directory, MAIN_FILE[family])):
        return None
    from pkgtools.render.record import read_record

    record = read_record(directory, family)
    return record.request if record else None
