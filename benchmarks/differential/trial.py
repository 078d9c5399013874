"""One trial: a problem fitted as it is and in equivalent forms, with every disagreement listed."""

import zlib
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from . import tables
from .agreement import compare, compare_moments
from .audit import Fit, audit
from .calls import call
from .case import Case
from .problems import METHODS, pick, random_case, with_settings
from .variants import draw_variants, frequency_pair


class Disagreement(NamedTuple):
    key: int | str
    kind: str
    variant: str
    detail: str
    problem: str

    def __str__(self):
        return (
            f"{self.kind} [{self.variant}]: {self.detail}\n    {self.problem}\n"
            f"    python -m benchmarks.differential --only {self.key}"
        )


@dataclass
class Trial:
    key: int | str
    disagreements: list = field(default_factory=list)
    counts: Counter = field(default_factory=Counter)
    worst_error: float = 0.0

    def report(self, case, variant, findings):
        for kind, detail in dict(findings).items():
            self.disagreements.append(
                Disagreement(self.key, kind, variant, detail, case.describe())
            )

    def tally(self, fit):
        self.counts.update(f"warnings: {w.category.__name__}" for w in fit.answer.warned)
        if fit.has_no_counts or not fit.is_finite:
            return
        for verdict in fit.verdicts + ([fit.refit_verdict] if fit.case.refit else []):
            self.counts["points checked"] += 1
            self.counts["points with Firth's loss"] += int(verdict.problem.separated)
            undecided = verdict.optimal and not verdict.upper <= verdict.allowed
            self.counts["points neither certified nor refuted"] += int(undecided)
            self.worst_error = max(self.worst_error, verdict.relative_error)

    def fit(self, name, case, original=None):
        self.counts["fits"] += 1
        try:
            fit = Fit(case, call(case))
        except Exception as error:
            self.report(case, name, [("exception", repr(error))])
            return None
        with np.errstate(all="ignore"):  # wrong answers overflow, and are then reported
            self.report(case, name, audit(fit))
            self.tally(fit)
            if original:
                self.report(case, name, compare(original, fit))
        return fit

    def cross(self, rng, case):
        original = self.fit("original", case)
        for name, variant in draw_variants(rng, case):
            self.fit(name, variant, original)
        if case.family == "gaussian":
            self.report(case, "Moments", compare_moments(case))
        if not case.is_transfer and rng.random() < 0.25:
            repeats, counted = frequency_pair(rng, case)
            self.fit(f"frequencies, {counted.storage}", counted, self.fit("repeats", repeats))


def table_cases(rng, name):
    """The default lasso, and one other method with drawn settings."""
    table = tables.load(name)
    if table is None:
        raise ValueError(f"{name} is not a table that qualifies.")
    default = Case(table.X, table.y, note=f"{table.outcome} in {name}")
    return default, with_settings(rng, replace(default, method=pick(rng, METHODS)))


def run_trial(key):
    """The key is the seed of a random problem, or a table's "package/item"."""
    trial, rng = Trial(key), np.random.default_rng(zlib.crc32(str(key).encode()))
    for case in table_cases(rng, key) if isinstance(key, str) else [random_case(key)]:
        trial.cross(rng, case)
    return trial
