"""A job count with its reasons."""

from typing import Any

from pkgtools.core.target import JobPolicy
from pkgtools.matrix.jobs import JobCount
from pkgtools.report.findings import SCHEMA


def jobs_text(count: JobCount) -> str:
    lines = [
        f"  {limit.name:<9} {limit.jobs:>4}  {limit.reason}" + "  <- decides" * (limit is count.decided_by)
        for limit in count.limits
    ]
    if count.gpu_threads > 1:
        lines.append(f"  each job runs {count.gpu_threads} threads of the GPU compiler")
    if count.decided_by.jobs == 0:
        lines.append("  even one job may run out of memory")
    return "\n".join(lines)


def jobs_json(count: JobCount, policy: JobPolicy, cpus: int, memory: int) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "jobs": count.jobs,
        "limited_by": count.decided_by.name,
        "gpu_threads": count.gpu_threads,
        "cpus": cpus,
        "memory": memory,
        "memory_per_job": policy.memory_per_job,
        "reasons": [limit._asdict() for limit in count.limits],
    }
