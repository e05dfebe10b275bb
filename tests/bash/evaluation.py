"""Evaluating a script as metadata is read, and running the same script in the real bash."""

import subprocess

from pkgtools.core.root import Lookup, Presence
from pkgtools.core.values import Value
from pkgtools.syntax.bash.files import Files
from pkgtools.syntax.bash.shell import Shell
from pkgtools.syntax.bash.source import file_value


def evaluate(script, directory=None, root=None):
    shell = Shell(Files(directory, root))
    shell.state.in_folder = True
    shell.run_file(shell.load(file_value("script", script)))
    return shell


def printed(script, directory=None, root=None):
    """What the script prints, with `?` for each unknown; a lone `?` if anything may have happened."""
    state = evaluate(script, directory, root).state
    return "?" if state.opaque else shown(Value(tuple(state.output)))


def shown(value):
    return value.masked.replace("\ue000", "?")


def known_output(script, directory=None):
    state = evaluate(script, directory).state
    return None if state.opaque else Value(tuple(state.output)).text


def real_bash(script, directory):
    environment = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True
    )
    return done.stdout.decode(errors="replace")


class DictRoot:
    """A root that holds the given files; None stands for one that is known by name only."""

    def __init__(self, files):
        self.files = files

    def lookup(self, path):
        found = path in self.files or self.listdir(path)
        return Lookup(Presence.PRESENT if found else Presence.ABSENT)

    def listdir(self, path):
        below = (name.removeprefix(path + "/") for name in self.files if name.startswith(path + "/"))
        return sorted({name.partition("/")[0] for name in below})

    def read(self, path):
        text = self.files.get(path)
        return None if text is None else text.encode()
