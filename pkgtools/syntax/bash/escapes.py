"""Backslash escapes, as `$'...'`, `printf` and `echo -e` read them."""

import re

_SIMPLE = dict(zip("abeEfnrtv\\", "\a\b\x1b\x1b\f\n\r\t\v\\", strict=True))
_HEX = "x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}"


def unescape(text: str, *, echo: bool = False) -> str | None:
    """The text that the escapes stand for; None for `\\c`, NUL and bytes that are not characters."""
    if "\\" not in text:
        return text
    octal = "0[0-7]{0,3}" if echo else "[0-7]{1,3}"
    pieces = re.split(rf"(?s)\\({octal}|{_HEX}|.)", text)
    for index in range(1, len(pieces), 2):
        character = _character(pieces[index], echo)
        if character is None:
            return None
        pieces[index] = character
    return "".join(pieces)


def _character(escape: str, echo: bool) -> str | None:
    if escape in _SIMPLE:
        return _SIMPLE[escape]
    if escape in "'\"?" and not echo:
        return escape
    if escape == "c" or (echo and escape in "1234567"):  # echo -e and printf %b disagree on \1
        return None
    if escape[0] in "01234567":
        code, limit = int(escape, 8), 0x80
    elif escape[0] in "xuU" and len(escape) > 1:
        code, limit = int(escape[1:], 16), 0x80 if escape[0] == "x" else 0xD800
    else:
        return "\\" + escape
    return chr(code) if 0 < code < limit else None
