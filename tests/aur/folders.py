"""Editing, committing and comparing folders, for the tests of both workflows."""

from tests.support import call

IDENTITY = {"user.name": "Test Maintainer", "user.email": "maintainer@example.org"}


def edit(folder, old, new, name="PKGBUILD"):
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new))
    return folder


def git(folder, *arguments):
    return call("git", *arguments, cwd=folder).stdout.strip()


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message", "Change")
    return git(folder, "rev-parse", "--short=7", "HEAD")


def repository(folder, remote=None):
    """Makes the folder a repository with one commit, which is pushed if there is a remote."""
    git(folder, "init", "--quiet", "--initial-branch=master")
    for key, value in IDENTITY.items():
        git(folder, "config", key, value)
    commit(folder)
    if remote:
        git(folder, "init", "--quiet", "--bare", "--initial-branch=master", remote)
        git(folder, "remote", "add", "origin", remote)
        git(folder, "push", "--quiet", "--set-upstream", "origin", "master")
    return folder


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in files}
