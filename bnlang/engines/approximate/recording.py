"""Lets a trace watch the samplers. Nothing is kept unless someone is watching."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from bnlang.engines.request import Beliefs, Request

_GROWTH = 1.4  # in samples, from one round kept to the next


class Run(NamedTuple):
    """One run of a sampler. A unit's random numbers are its own, so it can be drawn again."""

    request: Request
    sampler: Any
    first_unit: Any
    rounds: list[Beliefs]  # the estimate so far, ever further apart, and the latest

    def add_round(self, beliefs: Beliefs) -> None:
        samples: list[Any] = [kept.how.details["samples"] for kept in self.rounds[-2:]]
        if len(samples) == 2 and samples[1] < _GROWTH * samples[0]:
            self.rounds.pop()
        self.rounds.append(beliefs)


Recording = dict[object, Run]  # by the estimator that made it, in order

_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)
current_recording = _recording.get


@contextmanager
def recording_samplers() -> Iterator[Recording]:
    recording: Recording = {}
    token = _recording.set(recording)
    try:
        yield recording
    finally:
        _recording.reset(token)
