"""The one estimator and the one stopping rule that every sampler shares.

Samples come in independent groups: batches, or chains. Leaving each group out in turn gives the
jackknife's standard error of a posterior, and of any number derived from it. Each round's
random numbers depend on the seed, the round and the group alone, never on threads or time.
"""

import math
import time
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import numpy as np

from bnlang.diagnostics import Error
from bnlang.engines.approximate.choice import tolerance_of
from bnlang.engines.approximate.recording import Run, current_recording
from bnlang.engines.approximate.tally import GROUPS, NO_SAMPLES, Sampler, Tally, Unit
from bnlang.engines.progress import report
from bnlang.engines.request import Beliefs, How, Quantity, Request, standard_errors
from bnlang.engines.wide import ARITHMETIC
from bnlang.engines.workers import spread
from bnlang.network import Array
from bnlang.planner.options import Options

LEAST_EFFECTIVE = 30  # fewer effective samples are refused
_LEAST_TO_STOP = 300  # with fewer, a small standard error is too often a fluke
_MOST_UNREACHED = 0.1  # of the posterior; with more, an estimate is refused
_WORST_R_HAT, _R_HAT_TO_STOP = 1.05, 1.01
_UNSEEN = 1.5  # of a state never seen in n samples, twice this over n is the 95% upper limit
_FEW_HITS, _LEAST_DOUBT = 5, 0.05  # that doubt fades as a state is seen, but never wholly
_ROUND_SECONDS = 0.25  # of predicted work, at the most


class Estimator:
    def __init__(
        self, sampler: Sampler, request: Request, uncertain: Array, options: Options
    ) -> None:
        self.sampler, self.request, self.uncertain = sampler, request, uncertain
        self.seed, self.most_samples = options.seed or 0, options.samples or math.inf
        self.tolerance = tolerance_of(options)
        self.tallies = [NO_SAMPLES] * (sampler.chains or GROUPS)
        self.earlier: list[list[Tally]] = []  # of chains: the tallies from about halfway on

    def run(self, deadline: float) -> Beliefs:
        try:
            stopped_by = self._sample(deadline)
        except KeyboardInterrupt:
            if self._whole().effective < LEAST_EFFECTIVE:
                raise
            stopped_by = "interrupt"
        if not self._whole().total:
            raise self._too_few(0, stopped_by)
        beliefs = self._beliefs()
        details: dict[str, Any] = {**beliefs.how.details, "stopped_by": stopped_by}
        if details.get("r_hat", 1) > _WORST_R_HAT:
            raise self._unmixed(details["r_hat"])
        if details["effective_samples"] < LEAST_EFFECTIVE:
            raise self._too_few(details["effective_samples"], stopped_by)
        if (unreached := self._unreached()) > _MOST_UNREACHED:
            raise self._astray(unreached, stopped_by)
        return beliefs._replace(how=beliefs.how._replace(details=details))

    def _sample(self, deadline: float) -> str:
        states: list[Any] = [None] * len(self.tallies)
        began = started = time.perf_counter()
        with spread(self.sampler) as run_all:
            for turn, counts in enumerate(self._rounds()):
                units = [Unit((self.seed, turn, g), n, states[g]) for g, n in enumerate(counts)]
                found, states = map(list, zip(*run_all(units)))
                self._add(found)
                self._record(units[0])
                done, now = self._share_done(), time.perf_counter()
                if self.tallies[0].samples * len(units) >= self.most_samples:
                    break
                if done >= 1:
                    return "tolerance"
                if now + (now - started) * 1.5 > deadline and turn:
                    return "time"
                report(self.sampler.method, max(done, (now - began) / max(deadline - began, 1e-9)))
                started = now
        return "samples"

    def _rounds(self) -> Iterator[list[int]]:
        """How many samples each group draws in each round."""
        groups, left = len(self.tallies), self.most_samples
        most = max(1, int(_ROUND_SECONDS / groups / self.sampler.seconds_per_sample))
        done = 0
        while left > 0:
            total = int(min(left, groups * min(most, max(self.sampler.first_round, done // 2))))
            yield [(total + groups - 1 - group) // groups for group in range(groups)]
            left, done = left - total, done + total // groups

    def _add(self, found: list[Tally]) -> None:
        if self.sampler.chains:
            half = (self.tallies[0].samples + found[0].samples) / 2
            self.earlier.append(self.tallies)
            while len(self.earlier) > 1 and self.earlier[1][0].samples <= 1.2 * half:
                self.earlier.pop(0)
        self.tallies = [old.plus(new) for old, new in zip(self.tallies, found)]

    def _record(self, unit: Unit) -> None:
        if (recording := current_recording()) is not None:
            run = recording.setdefault(self, Run(self.request, self.sampler, unit, []))
            if self._whole().effective > 1:
                run.add_round(self._beliefs())

    def _whole(self) -> Tally:
        whole = NO_SAMPLES
        for tally in self.tallies:
            whole = whole.plus(tally)
        return whole

    def _share_done(self) -> float:
        """Of the samples that the tolerance or the count asks for. 1 only if it is safe to stop."""
        whole = self._whole()
        is_early = whole.effective < _LEAST_TO_STOP or self._unreached() > _MOST_UNREACHED
        if not self.tolerance or is_early:
            return whole.samples / self.most_samples
        beliefs = self._beliefs()
        details: Any = beliefs.how.details
        if (
            details["effective_samples"] < _LEAST_TO_STOP
            or details.get("r_hat", 1) > _R_HAT_TO_STOP
        ):
            return 0
        return (self.tolerance / max(self._error(beliefs), self.tolerance)) ** 2

    def _error(self, beliefs: Beliefs) -> float:
        """The largest standard error. It is relative for a total, and for a number above 1."""
        summary = self.request.summary
        number = summary(beliefs) if summary else beliefs.total
        if number is None:
            assert beliefs.replicates is not None
            return float(standard_errors(beliefs.replicates).max())
        scale = max(number.value.copy_abs(), Decimal(bool(summary)))
        relative = [float(ARITHMETIC.divide(replicate, scale)) for replicate in number.replicates]
        return float(standard_errors(np.array(relative)))

    def _beliefs(self) -> Beliefs:
        whole = self._whole()
        shares = np.array([math.exp(t.log_scale - whole.log_scale) for t in self.tallies])
        totals = shares * [tally.total for tally in self.tallies]
        details: dict[str, object] = {
            "samples": whole.samples,
            "effective_samples": whole.effective,
        }
        details["seed"] = self.seed
        how = How(self.sampler.method, False, details)
        if not self.request.wanted:
            return Beliefs(how, np.zeros(0), self._total(whole, totals))
        counts = np.array([np.broadcast_to(t.counts, whole.counts.shape) for t in self.tallies])
        values = np.minimum(whole.counts / whole.total, 1)
        others = np.maximum(whole.total - totals, 1e-300)[:, None]
        replicates = ((whole.counts - counts * shares[:, None]) / others).clip(0, 1)
        replicates = values + (replicates - values) * _small_sample_factor(len(totals))
        effective = whole.effective
        if self.sampler.chains:
            effective = min(effective, _least_effective(values, standard_errors(replicates)))
            details.update(effective_samples=effective, r_hat=self._split_r_hat())
        self._add_doubt(replicates, values, effective)
        return Beliefs(how, values, replicates=replicates)

    def _add_doubt(self, replicates: Array, values: Array, effective: float) -> None:
        """For what has not been seen: one group is treated as if it had met each state once more.

        Of two states it is the same group, so that they have the same error.
        """
        entries, starts = np.arange(len(values)), self.request.starts
        groups = entries - np.isin(entries, starts[:-1][np.diff(starts) == 2] + 1)
        hits = np.minimum(values, 1 - values) * effective
        share = np.maximum(_FEW_HITS / (_FEW_HITS + hits), _LEAST_DOUBT)
        doubt = _UNSEEN / effective * share + self._unreached()
        signs = np.where(values > 0.5, -1, 1)
        replicates[groups % len(replicates), entries] += doubt * signs * self.uncertain

    def _unreached(self) -> float:
        """The share of the posterior that the samples have probably missed, if that is known."""
        blind_spot = getattr(self.sampler, "blind_spot", None)
        return blind_spot.share_after(sum(t.samples for t in self.tallies)) if blind_spot else 0.0

    def _total(self, whole: Tally, totals: Array) -> Quantity:
        samples = np.array([tally.samples for tally in self.tallies])
        means = (whole.total - totals) / np.maximum(whole.samples - samples, 1)
        means[0] += self._unreached() * whole.total / whole.samples
        scale = ARITHMETIC.exp(Decimal(whole.log_scale))
        mean, *replicates = (
            ARITHMETIC.multiply(scale, Decimal(m)) for m in (whole.total / whole.samples, *means)
        )
        return Quantity(mean, tuple(replicates))

    def _split_r_hat(self) -> float:
        """Compares the two halves of all chains, for each state (Gelman and others)."""
        halves = []
        for first, both in zip(self.earlier[0], self.tallies):
            if 0 < first.samples < both.samples:
                halves += [
                    first.counts / first.total,
                    (both.counts - first.counts) / (both.total - first.total),
                ]
            elif both.samples:
                halves.append(both.counts / both.total)
        means = np.array(halves).clip(0, 1)
        within = (means * (1 - means)).mean(axis=0)
        return float(np.sqrt(1 + means.var(axis=0) / (within + 1e-9)).max())

    def _too_few(self, effective: float, stopped_by: str) -> Error:
        found = f"only {effective:.0f} effective samples of {self._whole().samples:,}"
        return Error(
            f"{self.sampler.method} has {found}: too few to trust", hint=self._mend(stopped_by)
        )

    def _astray(self, unreached: float, stopped_by: str) -> Error:
        return Error(
            f"{self.sampler.method} has missed about {unreached:.0%} of the posterior in "
            f"{self._whole().samples:,} samples: the evidence points to states it seldom draws",
            hint=self._mend(stopped_by),
        )

    def _mend(self, stopped_by: str) -> str:
        is_best = self.sampler.method == "importance"
        better = "gibbs or loopy, or more memory" if is_best else "importance or exact"
        return f"raise {'samples' if stopped_by == 'samples' else 'time'}, or try method = {better}"

    def _unmixed(self, r_hat: float) -> Error:
        return Error(
            f"the chains of {self.sampler.method} disagree (R-hat {r_hat:.3g}): "
            "no estimate can be trusted",
            hint="raise samples, burn_in or time, or try method = importance",
        )


def _small_sample_factor(groups: int) -> float:
    """Widens the error of a few groups, so that two of them still cover 95% (Student's t)."""
    if groups >= GROUPS:
        return 1.0
    from scipy.special import stdtrit

    return float(stdtrit(groups - 1, 0.975) / stdtrit(GROUPS - 1, 0.975))


def _least_effective(values: Array, errors: Array) -> float:
    """The independent samples that would give the same error, for the worst common state."""
    variances = values * (1 - values)
    is_common = (variances > 0.01) & (errors > 0)
    return float((variances[is_common] / errors[is_common] ** 2).min(initial=np.inf))
