"""An audit as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from pkgtools.audit.results import Audit, Binary
from pkgtools.core.sizes import MIB, format_size
from pkgtools.report.findings import plural, printable, report_json, report_text, tally


def audit_text(audit: Audit) -> str:
    parts = [report_text(audit.report), *_gpu_lines(audit), *_cpu_lines(audit), tally(audit.report)]
    return "\n".join(filter(None, parts))


def _gpu_lines(audit: Audit) -> Iterator[str]:
    for binary in audit.binaries:
        if binary.gpu_targets:
            yield printable(f"{binary.name}: GPU code for {' '.join(binary.gpu_targets)}")
    if audit.served_gpus:
        yield f"GPU: there is code that suits {' '.join(audit.served_gpus)}"


def _cpu_lines(audit: Audit) -> Iterator[str]:
    coverage = audit.coverage
    files = sum(binary.coverage is not None for binary in audit.binaries)
    if not files:
        yield "CPU: no x86-64 code was checked"
        return
    verdict = f"{plural(coverage.leaks, 'leak')} found" if coverage.leaks else "no leak found"
    share = coverage.searched_bytes * 100 // coverage.code_bytes if coverage.code_bytes else 100
    size = format_size(coverage.code_bytes) if coverage.code_bytes >= MIB else f"{coverage.code_bytes} bytes"
    yield printable(f"CPU: {verdict} above {audit.baseline}")
    functions = plural(coverage.functions, "function")
    yield f"  covered {share}% of {size} of code: {functions} in {plural(files, 'file')}"
    if others := coverage.above_baseline - coverage.leaks:
        yield f"  above it, but with no unguarded way in that was seen: {plural(others, 'function')}"


def audit_json(audit: Audit) -> dict[str, Any]:
    return report_json(audit.report) | {
        "gpu_targets": list(audit.gpu_targets),
        "baseline": audit.baseline,
        "coverage": audit.coverage._asdict(),
        "files": [_binary_json(binary) for binary in audit.binaries],
    }


def _binary_json(binary: Binary) -> dict[str, Any]:
    return {
        "file": binary.name,
        "machine": binary.machine or None,
        "gpu_targets": list(binary.gpu_targets),
        "coverage": binary.coverage._asdict() if binary.coverage else None,
    }
