"""The one error that users see, and spelling suggestions for it."""

from collections.abc import Iterable


class PkgtoolsError(Exception):
    """The command could not run: what happened, the detail, and what to do next. Exit status 2."""

    def __init__(self, message: str, *, detail: str = "", hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.detail = detail
        self.hint = hint

    def __str__(self) -> str:
        return "\n".join(part for part in (self.message, self.detail, self.hint) if part)


def closest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower()[:200], by_lower, n=1)
    return by_lower[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A hint for an unknown `word`: the likely spelling, else the choices."""
    known = list(choices)
    match = closest(word, known)
    return f"did you mean '{match}'?" if match else f"choose from: {', '.join(known)}"
