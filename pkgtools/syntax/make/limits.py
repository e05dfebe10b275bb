"""What stops a makefile from taking unbounded time or memory."""

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.values import Span

MAX_STEPS = 300_000
MAX_DEPTH = 100
MAX_INCLUDE_DEPTH = 20
CHARACTERS_A_STEP = 16


def refusal(span: Span, message: str, hint: str) -> PkgtoolsError:
    return PkgtoolsError(f"{span.file}:{span.line}: {message}", hint=hint)


class Budget:
    def __init__(self) -> None:
        self._left = MAX_STEPS

    def spend(self, span: Span, steps: int = 0, characters: int = 0) -> None:
        self._left -= steps + characters // CHARACTERS_A_STEP
        if self._left < 0:
            raise refusal(
                span,
                f"expanding this goes past the limit of {MAX_STEPS:,} steps",
                "look for variables or loops that multiply each other",
            )
