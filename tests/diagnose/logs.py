"""Making logs and reading them back."""

import io
import os
import subprocess

from pkgtools.diagnose.run import diagnose_stream
from tests.support import write_tree


def diagnose(log):
    return diagnose_stream(io.BytesIO(log if isinstance(log, bytes) else log.encode()))


def ninja_lines(count, first=1):
    return "".join(
        f"[{step}/90000] Building CXX object src/CMakeFiles/core.dir/error_handler{step}.cpp.o\n"
        for step in range(first, first + count)
    )


def provoke(directory, command, files, prefix=()):
    """The exit status and the log of a shell command among these files."""
    done = subprocess.run(
        [*prefix, "bash", "-c", f"{command}\nexit $?"],
        cwd=write_tree(directory, files),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env={**os.environ, "LC_ALL": "C.UTF-8"},
        timeout=300,
    )
    return done.returncode, done.stdout
