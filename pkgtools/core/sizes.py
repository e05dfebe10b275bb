"""Memory sizes as people write them."""

import re

from pkgtools.core.errors import PkgtoolsError

MIB = 1 << 20
GIB = 1 << 30

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?|\.\d{1,9})\s*([kmgt])(?:i?b|i)?", re.IGNORECASE | re.ASCII)


def parse_size(text: str) -> int:
    """Bytes in `4G`, `4GiB` or `512 MB`. Every unit is a power of 1024, as in free(1) and cgroups."""
    match = _SIZE.fullmatch(text.strip())
    size = int(float(match[1]) * 1024 ** ("kmgt".index(match[2].lower()) + 1)) if match else 0
    if size < MIB:
        raise PkgtoolsError(
            f"'{text}' is not a memory size", hint="write at least 1M, with a unit: 4G, 4GiB, 1.5G or 512M"
        )
    return size


def format_size(size: int) -> str:
    if size >= GIB:
        return f"{size / GIB:.1f}".removesuffix(".0") + " GiB"
    return f"{round(size / MIB)} MiB"
