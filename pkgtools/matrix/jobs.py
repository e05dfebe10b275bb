"""How many compile jobs fit. templates/job-count.awk does the same sum on the builder."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.sizes import MIB, format_size
from pkgtools.core.target import JobPolicy

USABLE_SHARE = 0.9


class Limit(NamedTuple):
    name: str
    jobs: int
    reason: str


class JobCount(NamedTuple):
    jobs: int
    gpu_threads: int
    limits: tuple[Limit, ...]
    decided_by: Limit


def count_jobs(
    policy: JobPolicy, cores: int, memory: int, environment: Mapping[str, str], on_gpu: bool
) -> JobCount:
    per_job = -(-policy.memory_per_job // MIB) * MIB
    budget = f"nine tenths of {format_size(memory)}, at {format_size(per_job)} a job"
    limits = [
        Limit("cores", cores, "one job a core"),
        Limit("memory", int(memory * USABLE_SHARE / per_job), budget),
    ]
    for variable, pattern in (
        ("DEB_BUILD_OPTIONS", r"parallel=(\d+)"),
        ("MAKEFLAGS", r"(?:-j *|--jobs[= ])(\d+)"),
    ):
        asked = re.search(pattern, environment.get(variable, ""), re.ASCII)
        if asked and int(asked[1]):
            limits.append(Limit("requested", int(asked[1]), f"{asked[0]} in {variable}"))
            break
    if policy.max_jobs:
        limits.append(Limit("cap", policy.max_jobs, "max-jobs"))
    threads = (on_gpu and _count(environment, "PKGTOOLS_GPU_THREADS")) or 1
    for variable in ("PKGTOOLS_JOBS", "MAX_JOBS"):
        if forced := _count(environment, variable):
            override = Limit("override", forced, f"{variable} is set")
            return JobCount(forced, threads, (*limits, override), override)
    tightest = min(limits, key=lambda limit: limit.jobs)
    return JobCount(max(1, tightest.jobs // threads), threads, tuple(limits), tightest)


def _count(environment: Mapping[str, str], variable: str) -> int | None:
    text = environment.get(variable, "").strip()
    if text and not re.fullmatch(r"0*[1-9][0-9]{0,8}", text):
        raise PkgtoolsError(
            f"{variable} is '{text}', which is no count", hint="set it to 1 or more, or unset it"
        )
    return int(text) if text else None
