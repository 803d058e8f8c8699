"""Probes a batch of checks, each at its own instant."""

import queue
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from monitoring.hosts import is_address
from monitoring.observations import MAX_ADDRESSES, Observation, Observed, Reason
from monitoring.policy import NetworkPolicy
from monitoring.resolver import Answer, Name, Resolver, in_family
from monitoring.tcp import Dialer, socket_budget

REPORT_SECONDS = 1.0
# Storing competes for the interpreter. This many are stored within the pause between two steps.
_RESULTS_PER_REPORT = 250
# Started between two polls. A longer run would add itself to the measured connect times.
_RUN = 16
_LOOKUP_POLL_SECONDS = 0.01
# After standing still for this long, the process may have lost its batch to another.
_FROZEN_SECONDS = 5


class Probe(NamedTuple):
    check_id: int
    host: str
    family: str
    port: int
    timeout: float
    expected: str
    interval: int
    confirmations: int
    revision: int
    team_id: int
    due_ms: int


@dataclass(slots=True)
class Result:
    probe: Probe
    started_ms: int
    observations: list[Observation] = field(default_factory=list)
    unanswered: int = 0


class Report(NamedTuple):
    results: list[Result]
    looked_up: dict[Name, Answer]


def probe_batch(
    probes: Iterable[Probe],
    policy: NetworkPolicy,
    resolver: Resolver,
    known: dict[Name, Answer],
    seconds: float,
) -> Generator[Report, None, None]:
    """Yield what has finished, at least once a second, until all is done or `seconds` have passed.

    Probing runs on its own thread, so a caller that is slow to store a report delays no probe.
    """
    with closing(resolver), closing(Dialer[Result](policy)) as dialer:
        run = _Run(probes, dialer, resolver, known)
        with ThreadPoolExecutor(1, "probes") as thread:
            outcome = thread.submit(run.until, time.monotonic() + seconds)
            try:
                yield from iter(run.reports.get, None)
            finally:
                run.cancelled.set()
            outcome.result()


class _Run:
    def __init__(
        self,
        probes: Iterable[Probe],
        dialer: Dialer[Result],
        resolver: Resolver,
        known: dict[Name, Answer],
    ) -> None:
        self.reports: queue.SimpleQueue[Report | None] = queue.SimpleQueue()
        self.cancelled = threading.Event()
        self._upcoming = deque(sorted(probes, key=attrgetter("due_ms")))
        self._dialer = dialer
        self._budget = socket_budget()
        self._resolver = resolver
        self._answers = dict(known)
        names = (Name(p.host, p.family) for p in self._upcoming if not is_address(p.host))
        self._unasked = dict.fromkeys(name for name in names if name not in known)
        self._awaiting_name: dict[Name, list[Result]] = {}
        self._resolved: deque[tuple[Result, Answer]] = deque()
        self._report = Report([], {})
        # The wall clock is read once: a step in it must not stall or rush the batch.
        self._epoch = time.time() - time.monotonic()

    def until(self, deadline: float) -> None:
        now = time.monotonic()
        report_at = now + REPORT_SECONDS
        try:
            while self._unfinished() and not self.cancelled.is_set():
                before, now = now, time.monotonic()
                if now >= deadline or now - before > _FROZEN_SECONDS:
                    break
                wait = min(self._start_due(), self._look_up(), REPORT_SECONDS)
                self._take(self._dialer.poll(0))
                is_full = len(self._report.results) >= _RESULTS_PER_REPORT
                is_due = is_full or now >= report_at
                if is_due and (wait > 0 or now >= report_at + REPORT_SECONDS):
                    self._send_report()
                    report_at = now + REPORT_SECONDS
                elif wait > 0 and self._unfinished():
                    self._take(self._dialer.poll(min(wait, self._until_next())))
            self._send_report()
        finally:
            self.reports.put(None)

    def _unfinished(self) -> bool:
        return bool(
            self._upcoming or self._dialer.in_flight or self._awaiting_name or self._resolved
        )

    def _until_next(self) -> float:
        if not self._upcoming or self._dialer.in_flight >= self._budget:
            return REPORT_SECONDS
        return self._upcoming[0].due_ms / 1000 - self._epoch - time.monotonic()

    def _start_due(self) -> float:
        """Start a run of probes. Returns how long it is until more can start."""
        now_ms = round((time.monotonic() + self._epoch) * 1000)
        for _ in range(_RUN):
            if self._dialer.in_flight >= self._budget:
                return REPORT_SECONDS
            if self._upcoming and self._upcoming[0].due_ms <= now_ms:
                self._start(Result(self._upcoming.popleft(), now_ms))
            elif self._resolved:
                self._dial(*self._resolved.popleft())
            else:
                return self._until_next()
        return 0

    def _start(self, result: Result) -> None:
        name = Name(result.probe.host, result.probe.family)
        if answer := self._answers.get(name):
            self._dial(result, answer)
        elif name in self._awaiting_name or name in self._unasked:
            self._ask(name).append(result)
        else:
            self._dial(result, in_family([name.host], name.family))

    def _dial(self, result: Result, answer: Answer) -> None:
        if len(answer.addresses) > MAX_ADDRESSES:
            answer = Answer((), Reason.TOO_MANY_ADDRESSES)
        if answer.problem:
            result.observations.append(Observation("", Observed.UNKNOWN, answer.problem))
        if not answer.addresses:
            self._report.results.append(result)
        result.unanswered = len(answer.addresses)
        for address in answer.addresses:
            self._dialer.dial(address, result.probe.port, result.probe.timeout, result)

    def _look_up(self) -> float:
        """Resolve ahead of need, a few names at a time. Returns how soon to come back."""
        for _ in range(min(_RUN, len(self._unasked))):
            self._ask(next(iter(self._unasked)))
        if not self._awaiting_name:
            return REPORT_SECONDS
        for name, answer in self._resolver.collect():
            self._answers[name] = self._report.looked_up[name] = answer
            self._resolved.extend((result, answer) for result in self._awaiting_name.pop(name))
        return _LOOKUP_POLL_SECONDS

    def _ask(self, name: Name) -> list[Result]:
        if name in self._unasked:
            del self._unasked[name]
            self._awaiting_name[name] = []
            self._resolver.ask(name)
        return self._awaiting_name[name]

    def _take(self, seen: list[tuple[Result, Observation]]) -> None:
        for result, observation in seen:
            result.observations.append(observation)
            result.unanswered -= 1
            if not result.unanswered:
                result.observations.sort()
                self._report.results.append(result)

    def _send_report(self) -> None:
        self.reports.put(self._report)
        self._report = Report([], {})
