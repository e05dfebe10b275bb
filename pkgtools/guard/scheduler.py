"""Which step may start, and which must make way. Decisions only: nothing here touches a process."""

import bisect
from collections import defaultdict, deque
from dataclasses import dataclass

from pkgtools.core.sizes import GIB
from pkgtools.guard.steps import Kind, Step

# Shares of the capacity: steps are admitted up to the first, and stopped past the second.
ADMIT_SHARE = 0.90
STOP_SHARE = 0.95
# A step that fills this share of the memory all alone, and still dies, cannot fit.
HOPELESS_SHARE = 0.8
MOST_KILLS = 3

_MARGIN = 1.05
_FIRST_GUESS = {Kind.HOST: 2 * GIB, Kind.GPU: 4 * GIB, Kind.LINK: 8 * GIB}
_RECENT_PEAKS = 64
# Seconds that it may take to notice growth and to end a process.
_REACTION_TIME = 0.03
_SECONDS_TO_WAIT_FOR_ROOM = 30


@dataclass(eq=False)
class Job:
    """A step on its way through the queue. Sizes are in bytes."""

    step: Step
    arrival: int
    remembered: int | None = None
    peak: int = 0  # over all attempts
    attempts: int = 0
    kills: int = 0
    # Of the latest attempt:
    since: float = 0.0
    used: int = 0
    growth: float = 0.0  # a second
    had_company: bool = False
    stopping: bool = False


class Scheduler:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self.waiting: list[Job] = []  # by arrival
        self.running: list[Job] = []  # oldest first
        self.capacity = 0
        self.best_capacity = 0
        self._recent: dict[Kind, deque[int]] = defaultdict(lambda: deque(maxlen=_RECENT_PEAKS))
        self._sorted: dict[Kind, list[int]] = defaultdict(list)

    @property
    def used(self) -> int:
        return sum(job.used for job in self.running)

    def set_capacity(self, capacity: int) -> None:
        """What all steps together could have right now."""
        self.capacity = capacity
        self.best_capacity = max(self.best_capacity, capacity)

    def enqueue(self, job: Job, now: float) -> None:
        self.remove(job)
        job.since, job.used, job.growth, job.stopping = now, 0, 0.0, False
        bisect.insort(self.waiting, job, key=lambda other: other.arrival)

    def remove(self, job: Job) -> None:
        for jobs in (self.running, self.waiting):
            if job in jobs:
                jobs.remove(job)

    def learn(self, job: Job) -> None:
        """Takes a finished step as a sample of what others of its kind need."""
        self._recent[job.step.kind].append(job.peak)
        self._sorted[job.step.kind] = sorted(self._recent[job.step.kind])

    def need(self, job: Job) -> float:
        """The memory to keep for a step."""
        if job.kills >= MOST_KILLS - 1:
            return float("inf")  # its last try is alone
        return max(self._expected_peak(job) * _MARGIN, job.peak * 1.2 if job.kills else 0)

    def _expected_peak(self, job: Job) -> float:
        if job.remembered and job.peak <= job.remembered * _MARGIN:
            return job.remembered
        # The median of the finished steps that grew at least as far as this one has.
        peaks = self._sorted[job.step.kind]
        smaller = bisect.bisect_left(peaks, job.peak / _MARGIN)
        if smaller < len(peaks):
            return peaks[(smaller + len(peaks) - 1) // 2]
        fair_share = self.capacity * ADMIT_SHARE / _MARGIN / (self.jobs + 1)
        first_guess = 0 if peaks else min(_FIRST_GUESS[job.step.kind], fair_share)
        was_cut_short = job.attempts > 1 or job not in self.running
        return max(first_guess, job.peak * (1.5 if was_cut_short else 1.2 if job.growth else 1))

    def admit(self, now: float) -> list[Job]:
        """Moves the steps that fit from the queue to the running, and returns them."""
        budget = self.capacity * ADMIT_SHARE
        admitted = []
        free = budget - sum(map(self.need, self.running))
        blocked = False
        for job in list(self.waiting):
            if len(self.running) >= self.jobs:
                break
            need = self.need(job)
            if need <= free or (not self.running and not self._waits_for_room(job, now)):
                self._start(job, now)
                admitted.append(job)
                free -= need
            elif not blocked:
                blocked = True
                free = min(free, self._room_to_pass(job, budget))
        return admitted

    def _room_to_pass(self, blocked: Job, budget: float) -> float:
        """Later steps may pass a blocked one, but only into what will be spare when its turn comes."""
        spare = budget - self.need(blocked)
        ahead = [self.need(job) for job in self.running if job.arrival < blocked.arrival]
        while ahead and sum(ahead) > spare:
            ahead.pop(0)
        return (
            spare - sum(ahead) - sum(self.need(job) for job in self.running if job.arrival > blocked.arrival)
        )

    def _waits_for_room(self, job: Job, now: float) -> bool:
        """Another program has taken the memory, and may give it back."""
        squeezed = self.capacity < self.best_capacity * HOPELESS_SHARE
        return job.kills > 0 and squeezed and now < job.since + _SECONDS_TO_WAIT_FOR_ROOM

    def _start(self, job: Job, now: float) -> None:
        self.waiting.remove(job)
        self.running.append(job)
        job.since = now
        job.attempts += 1
        for other in self.running:
            other.had_company = len(self.running) > 1

    def victims(self) -> list[Job]:
        """The youngest steps, as many as must stop for the rest to fit. Never the oldest."""
        staying = [job for job in self.running if not job.stopping]
        excess = sum(map(self._soon, staying)) - self.capacity * STOP_SHARE
        chosen = []
        while excess > 0 and len(staying) > 1:
            chosen.append(staying.pop())
            excess -= self._soon(chosen[-1])
        return chosen

    def _soon(self, job: Job) -> float:
        projected = job.used + job.growth * _REACTION_TIME
        if job.remembered and job.used <= job.remembered:
            return min(projected, job.remembered)
        return projected

    def is_hopeless(self, job: Job) -> bool:
        """Whether a step that was just killed has had all the room that there is."""
        filled_it = not job.had_company and job.peak >= self.best_capacity * HOPELESS_SHARE
        return filled_it or job.kills >= MOST_KILLS
