"""How much a script may ask for before it is refused."""

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.values import Span

MAX_NESTING = 50  # of constructs in the text
MAX_DEPTH = 100  # of commands, calls and substitutions that run inside each other
MAX_WORDS = 20_000  # in one array, brace expansion or sequence
MAX_VALUE_LENGTH = 1 << 20
BASE_STEPS = 100_000  # each character of the script adds one more
_ITEMS_PER_STEP = 32


class LimitError(PkgtoolsError):
    def __init__(self, span: Span, problem: str) -> None:
        super().__init__(
            f"{span.file}:{span.line}: {problem}",
            hint="look there for endless recursion, an endless loop or a runaway expansion",
        )


class Budget:
    """The work left for one reading. `span` is the command at hand, which a refusal names."""

    def __init__(self) -> None:
        self.steps = float(BASE_STEPS)
        self.span = Span("", 0)

    def step(self, count: float = 1) -> None:
        self.steps -= count
        if self.steps < 0:
            raise LimitError(self.span, f"evaluating this takes more than {BASE_STEPS:,} steps")

    def handle(self, items: int) -> None:
        """Pay for passing over characters or elements."""
        self.step(items / _ITEMS_PER_STEP)

    def check_length(self, length: int) -> None:
        if length > MAX_VALUE_LENGTH:
            raise LimitError(self.span, f"this expands past the limit of {MAX_VALUE_LENGTH >> 20} MiB")

    def check_words(self, count: int) -> None:
        if count > MAX_WORDS:
            raise LimitError(self.span, f"this expands to more than {MAX_WORDS:,} words")
