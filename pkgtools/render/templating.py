"""Jinja, with one quoting filter for each language that users' text goes into."""

import contextlib
import re
import textwrap
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from pkgtools import __version__
from pkgtools.recipes.placeholders import JOBS, MULTIARCH, TOOLKIT

# Stand for PKGBUILD variables inside a quoted word.
PKGVER = "\ue004"
SRCDIR = "\ue005"

_MAKE_VARIABLES = str.maketrans({JOBS: "$(JOBS)", MULTIARCH: "$(DEB_HOST_MULTIARCH)"})
_SHELL_VARIABLES = {JOBS: "${MAX_JOBS}", TOOLKIT: "${toolkit}", PKGVER: "${pkgver}", SRCDIR: "${srcdir}"}
_PLAIN_WORD = re.compile(r"[A-Za-z0-9_@%+=:./-]+")


def shell_word(text: str) -> str:
    """One word for bash, in which nothing but our own variables is expanded."""
    if _PLAIN_WORD.fullmatch(text):
        return text
    if any(mark in text for mark in _SHELL_VARIABLES) or re.search("['$`]", text):
        escaped = re.sub(r'([$`"\\])', r"\\\1", text)
        return f'"{escaped.translate(str.maketrans(_SHELL_VARIABLES))}"'
    return f"'{text}'"


def shell_command(command: str) -> str:
    """A recipe's command for bash. As in make, a `cd` ends with the command."""
    text = _continued(command, "    ").translate(str.maketrans(_SHELL_VARIABLES))
    # errexit ignores a failure in the middle of a && b, but not that of a whole subshell.
    if not re.search(r"\bcd\b|&&", command):
        return text
    return f"( {text}\n  )" if re.search(r"\s#", text) else f"( {text} )"


def make_text(text: str) -> str:
    """The value of a make variable."""
    text = re.sub(r"(\\*)#", r"\1\1\\#", text.replace("$", "$$"))
    # An empty reference keeps a space at either end, and stops a backslash from joining lines.
    return re.sub(r"^(?=\s)|(?<=[\\\s])$", "$()", text).translate(_MAKE_VARIABLES)


def make_word(text: str) -> str:
    """One shell word in the value of a make variable."""
    plain = _PLAIN_WORD.fullmatch(text.replace(JOBS, "0").replace(MULTIARCH, "0"))
    return make_text(text if plain else "'" + text.replace("'", "'\\''") + "'")


def make_command(command: str) -> str:
    """A recipe's command as a line of a make rule."""
    return _continued(command, "\t\t").replace("$", "$$").translate(_MAKE_VARIABLES)


def _continued(command: str, indent: str) -> str:
    lines = (line.strip().removesuffix("\\").rstrip() for line in command.split("\n"))
    return f" \\\n{indent}".join(filter(None, lines))


def control_text(text: str) -> str:
    """Text for debian/control, where ${...} would be a substitution variable."""
    return text.replace("${", "${}{")


def folded(text: str, *, wrap: bool = True) -> str:
    """The continuation lines of a deb822 field. Indented lines and list items keep their own lines."""
    lines: list[str] = []
    for paragraph in re.split(r"\n\s*\n", text.expandtabs().strip("\n")):
        for run in re.split(r"\n(?=\s|[-*] )", paragraph) if wrap else [paragraph]:
            if wrap and not run.startswith(" "):
                lines += textwrap.wrap(run, 78, break_long_words=False, break_on_hyphens=False)
            else:
                lines += run.split("\n")
        lines.append(".")
    return "\n".join(f" {line.rstrip()}" for line in lines[:-1] if line.strip())


def templates_directory() -> Path:
    """Inside the package once it is installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "templates" if (package / "templates").is_dir() else package.parent / "templates"


class _OptionalCache(jinja2.FileSystemBytecodeCache):
    """A full disk or a damaged entry only costs the time to compile again."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with contextlib.suppress(OSError):
            super().dump_bytecode(bucket)


def _compiled_templates() -> jinja2.BytecodeCache | None:
    """Compiling is half of a render's time. Jinja keeps the result in a private temporary folder."""
    try:
        return _OptionalCache(pattern=f"pkgtools-{__version__}-{jinja2.__version__}-%s.cache")
    except (OSError, RuntimeError):
        return None


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_directory()),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
        bytecode_cache=_compiled_templates(),
        # Bash's ${#array[@]} would open an ordinary comment.
        comment_start_string="{##",
        comment_end_string="##}",
    )
    filters = (shell_word, shell_command, make_text, make_word, make_command, control_text, folded)
    environment.filters.update({function.__name__: function for function in filters})
    return environment


def fill_template(name: str, /, **context: Any) -> str:
    return _environment().get_template(name).render(context)


def job_count_program() -> list[str]:
    """The lines of the awk program that every rendered file holds."""
    return (templates_directory() / "job-count.awk").read_text().splitlines()
