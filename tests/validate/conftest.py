import json

import pytest

from tests.validate.trees import plain_root


class Result:
    def __init__(self, done):
        assert done.exit_code in (0, 1), done.output
        document = json.loads(done.stdout)
        self.status = done.exit_code
        self.findings = document["findings"]
        self.unchecked = document["unchecked"]
        self.stderr = done.stderr

    def of(self, rule):
        """(line, severity, subject) of each finding of this rule."""
        return [(f["line"], f["severity"], f["subject"]) for f in self.findings if f["rule"] == rule]


@pytest.fixture
def check(pkgtools, tmp_path):
    """Validates a folder; with no root and no mirror, against an empty tree."""

    def run(directory, *flags, root=None):
        if root is None and "--mirror" not in flags:
            root = plain_root(tmp_path / "empty-root", "/usr/bin/sh")
        return Result(
            pkgtools("validate", directory, *(("--root", root) if root else ()), *flags, "--format", "json")
        )

    return run
