"""The causes and the other signs in a log, read from data/."""

import re
import tomllib
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

_DATA = Path(__file__).with_name("data")
_TOKEN = re.compile(r"(?:\\.|\[(?:\\.|[^]])+\]|.)(?:[?*+]|\{\d*,?\d*\})?", re.DOTALL)


class Sign(Enum):
    """What a piece of a log shows, by the key that lists it. Of two on one line, the earlier wins."""

    MESSAGE = "messages"
    WARNING = "warnings"
    NOTE = "notes"
    HINT = "hints"
    BUILD_PASSED = "build_passed"
    WENT_ON = "went_on"
    STEP_PASSED = "step_passed"
    BUILD_FAILED = "build_failed"
    STEP_FAILED = "step_failed"
    ERROR = "errors"
    REPORT = "reports"
    COMPLAINT = "complaints"


# They say that something failed, and not why.
WRAPPERS = (Sign.STEP_FAILED, Sign.BUILD_FAILED)


class Cause(NamedTuple):
    id: str
    summary: str
    fixes: tuple[str, ...]
    yields_to: tuple[str, ...] = ()
    claims: str = ""
    only_if_first: bool = False  # after another error of its step, it is not why that step failed


@dataclass(frozen=True)
class Signature:
    source: str
    sign: Sign
    cause: Cause | None = None

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        tokens = _TOKEN.findall(self.source)
        # Tools wrap their messages anywhere; an optional space is only spacing.
        return re.compile("".join("[ \n]" if token == " " else token for token in tokens), re.MULTILINE)

    @cached_property
    def literal(self) -> str:
        """The longest text that every match holds. Looking for it spares compiling most patterns."""
        runs, depth = [""], 0
        for token in _TOKEN.findall(self.source):
            depth += (token[0] == "(") - (token[0] == ")")
            plain = token not in ".^$)" if len(token) == 1 else token[0] == "\\" and token[1:] in "*.+()[]{}"
            if plain and not depth:
                runs[-1] += token[-1]
            elif runs[-1]:
                runs.append("")
        return max(runs, key=len)


class Catalog(NamedTuple):
    causes: dict[str, Cause]
    signatures: tuple[Signature, ...]
    harmless: re.Pattern[str]
    warning: re.Pattern[str]


@cache
def load_catalog() -> Catalog:
    tables, signs = _read("causes.toml"), _read("signs.toml")
    causes = {
        name: Cause(
            name,
            table["summary"],
            tuple(table["fixes"]),
            tuple(table.get("yields_to", ())),
            table.get("claims", ""),
            table.get("only_if_first", False),
        )
        for name, table in tables.items()
    }
    owners = [*((causes[name], table) for name, table in tables.items()), (None, signs)]
    signatures = tuple(
        Signature(source, sign, cause)
        for sign in Sign
        for cause, table in owners
        for source in table.get(sign.value, ())
    )
    return Catalog(causes, signatures, re.compile("|".join(signs["harmless"])), re.compile(signs["warning"]))


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_DATA / name).read_text(encoding="utf-8"))
