"""Printing a linter's report."""

from pkgtools.cli import output
from pkgtools.core.findings import Report
from pkgtools.report.findings import report_json, report_text, tally


def show_report(report: Report, output_format: str) -> None:
    if output_format == "json":
        output.result_json(report_json(report))
    else:
        output.result(report_text(report))
        output.note(tally(report))
