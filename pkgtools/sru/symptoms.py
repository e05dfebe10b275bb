"""What a build prints when it meets one of validate's errors."""

import re

from pkgtools.core.findings import Finding
from pkgtools.distros.toolchains import base_name, is_compiler
from pkgtools.validate import catalogue

_NO_DEVICE_LIBRARY = (
    "error: cannot find ROCm device library; provide its path via '--rocm-path' or "
    "'--rocm-device-lib-path', or pass '-nogpulib' to build without ROCm device library"
)


def symptom(finding: Finding, *, uses_cmake: bool) -> str | None:
    """The message of the program that fails, or None where it cannot be told in advance."""
    subject = finding.subject
    if finding.rule == catalogue.UNMET_DEPENDENCY.id:
        return f"Depends: {subject}"
    if finding.rule == catalogue.UNSUPPORTED_HOST_COMPILER.id:
        return "unsupported GNU version!"
    if finding.rule == catalogue.UNSUPPORTED_GPU_TARGET.id and finding.message.startswith("nvcc"):
        return "Unsupported gpu architecture"
    if finding.rule != catalogue.MISSING_PATH.id:
        return None
    if "/amdgcn" in subject:
        return _NO_DEVICE_LIBRARY
    if is_compiler(subject) and uses_cmake and (match := re.search(r"\b(CC|CXX)\b", finding.excerpt)):
        return f"Could not find compiler set in environment variable {match[1]}: {subject}"
    return f"{subject}: not found" if is_compiler(base_name(subject)) and not uses_cmake else None
