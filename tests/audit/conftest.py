import json

import pytest

from tests.audit import corpus


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The folder in which each library of the corpus is built once."""
    return tmp_path_factory.getbasetemp()


@pytest.fixture
def leaky(built):
    return corpus.build(built, corpus.CASES["link-order-at-load"])


@pytest.fixture
def sound(built):
    return corpus.build(built, corpus.CASES["sound-builtin"])


@pytest.fixture
def audit_json(pkgtools, tmp_path, monkeypatch):
    """Runs audit away from any recipe, and checks that its exit status agrees with its findings."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        result = pkgtools("audit", "--format", "json", *arguments)
        assert result.exit_code in (0, 1), result.output
        document = json.loads(result.stdout)
        assert result.exit_code == any(finding["severity"] == "error" for finding in document["findings"])
        return document

    return run
