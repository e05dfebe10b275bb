"""docs/rules.md, made from the rule catalogue."""

import textwrap

from pkgtools.validate.catalogue import RULES, Rule

_HEAD = """\
# Rules of `pkgtools validate`

<!-- Made from pkgtools/validate/catalogue.py. To update: UPDATE_DOCS=1 pytest tests/validate/test_docs.py -->

Errors give exit status 1, and so do warnings with `--strict`. Any rule can be [waived](validate.md#waivers).

| Rule | Severity | `--fix` | Meaning |
|---|---|---|---|"""


def rule_reference() -> str:
    rows = [
        f"| [{rule.id}](#{rule.id}) | {rule.severity} | {'yes' if rule.fix else 'no'} | {rule.summary} |"
        for rule in RULES.values()
    ]
    return "\n\n".join(["\n".join([_HEAD, *rows]), *map(_section, RULES.values())]) + "\n"


def _section(rule: Rule) -> str:
    paragraphs = [*rule.explanation.split("\n\n"), *([f"**Fix.** {rule.fix}"] if rule.fix else [])]
    wrapped = (textwrap.fill(paragraph, 110, break_on_hyphens=False) for paragraph in paragraphs)
    return "\n\n".join([f"## {rule.id}", *wrapped])
