"""What the user asks for."""

from dataclasses import dataclass
from typing import Literal

Backend = Literal["cpu", "rocm", "cuda", "xpu"]


@dataclass(frozen=True)
class Request:
    """Wishes in the user's own spelling; None leaves the choice to the matrix.

    A toolchain version implies its backend. `backend` alone takes the suite's own version.
    """

    distro: str | None = None
    suite: str | None = None
    backend: Backend | None = None
    rocm: str | None = None
    cuda: str | None = None
    cudnn: str | None = None
    nccl: str | None = None
    xpu: str | None = None
    llvm: str | None = None
    gcc: str | None = None
    gpu_targets: tuple[str, ...] | None = None
    max_jobs: int | None = None
    memory_per_job: int | None = None
    vendor_packages: bool | None = None
