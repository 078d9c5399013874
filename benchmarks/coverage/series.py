"""Time series whose true equation is among the ARDL's candidate terms."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from . import ingredients
from .ingredients import Columns, Effects, autoregress, pick, shocks, threshold
from .problem import Sample, Term

BURN_IN = 100


def draw_persistence(rng: Generator) -> float:
    return pick(rng, rng.uniform(0, 0.8), rng.uniform(0.8, 0.95), rng.uniform(0.95, 1), 1.0)


def draw_lags(rng: Generator, form: str, p: int) -> tuple[int, list[int]]:
    if form == "static":
        return 0, [0]
    if form == "predictive":
        return pick(rng, 0, 1), [1]
    longest = min(4, (p - 1) // 2)
    return int(rng.integers(1, longest + 1)), list(range(rng.integers(longest + 1) + 1))


@dataclass(frozen=True)
class Series:
    """The forms differ in how the errors of y relate to the regressors and to their own past.

    In "ardl" they are independent. In "feedback" they move x0 a period later, and in "predictive"
    at once, while only lagged regressors enter. In "static" they are autocorrelated.
    """

    form: str
    n: int
    own: np.ndarray  # the coefficients of y's lags
    exog_lags: list[int]
    coef: np.ndarray  # lags by series
    persistence: float
    dependence: float  # the errors' link to x0, or their autocorrelation
    columns: Columns
    effects: Effects
    noise: str
    volatility: str
    terms: tuple[Term, ...] = ()

    @classmethod
    def draw(cls, rng: Generator, n: int, p: int) -> Self:
        form = pick(rng, "ardl", "ardl", "ardl", "feedback", "predictive", "static")
        lags, exog_lags = draw_lags(rng, form, p)
        count = max(1, (p - lags) // len(exog_lags))
        p = lags + count * len(exog_lags)

        root = rng.uniform(0, 0.5) if form == "predictive" else draw_persistence(rng)
        second = pick(rng, 0.0, rng.uniform(-0.3, 0.4)) if lags > 1 else 0.0
        own = np.r_[root + second, -root * second, 0, 0][:lags]
        # Two unit roots in a row would make y integrated of order two.
        persistence = rng.uniform(0, 0.9) if lags and root == 1 else draw_persistence(rng)

        coef = np.zeros((len(exog_lags), count))
        coef[0, 0] = pick(rng, 0.0, rng.uniform(0.1, 1), rng.uniform(0.1, 1))
        if len(exog_lags) > 1:
            coef[1, 0] = coef[0, 0] * pick(rng, 0.0, rng.uniform(-0.8, 0.8))
        most = ingredients.most_nonzero(n, p) - np.count_nonzero(own) - np.count_nonzero(coef)
        effects = Effects.draw(rng, count - 1, min(most, count - 2), threshold(n, p))
        at = pick(rng, 0, rng.integers(len(exog_lags), size=count - 1))
        coef[at, np.arange(1, count)] = effects.on_outcome

        sign = 1 if form == "static" else pick(rng, -1, 1)
        dependence = 0.0 if form == "ardl" else sign * rng.uniform(0.3, 0.95)
        columns = Columns.draw(rng, n, count, rare=False)
        noise = pick(rng, "normal", "normal", "t3")
        volatility = pick(rng, "constant", "constant", "break", "regressor")
        process = cls(
            form,
            n,
            own,
            exog_lags,
            coef,
            persistence,
            dependence,
            columns,
            effects,
            noise,
            volatility,
        )
        return process.with_terms(rng, has_long_run=form in ("ardl", "feedback") and root < 1)

    def with_terms(self, rng: Generator, has_long_run: bool) -> Self:
        truth = {f"y.L{lag}": value for lag, value in enumerate(self.own, 1)}
        for j, column in enumerate(self.coef.T):
            truth |= {f"x{j}.L{lag}": value for lag, value in zip(self.exog_lags, column)}
        first = f"x0.L{self.exog_lags[0]}"
        lead = "y.L1" if self.form in ("ardl", "feedback") else first
        terms = [Term("treatment", lead, truth.pop(lead))]
        for role, nonzero in [("signal", True), ("zero", False)]:
            if names := [name for name, value in truth.items() if (value != 0) == nonzero]:
                name = first if first in names else pick(rng, *names)
                terms.append(Term(role, name, truth[name]))
        if has_long_run:
            terms.append(Term("long run", "x0", self.coef[:, 0].sum() / (1 - self.own.sum())))
        return replace(self, terms=tuple(terms))

    @property
    def p(self) -> int:
        return self.own.size + self.coef.size

    def sample(self, rng: Generator) -> Sample:
        kept = self.n + max(len(self.own), *self.exog_lags)  # n rows are left after lagging
        rows = BURN_IN + kept
        news = self.columns.shape(self.columns.normal(rng, rows))
        errors = shocks(rng, self.noise, rows)
        if self.volatility == "break":
            errors[-kept // 3 :] *= 2
        elif self.volatility == "regressor":
            errors[1:] *= ingredients.unequal_scale(news[:-1, 0], 0.5)

        if self.form == "predictive":
            news[:, 0] = np.sqrt(1 - self.dependence**2) * news[:, 0] + self.dependence * errors
        elif self.form == "feedback":
            news[1:, 0] += self.dependence * errors[:-1]
        elif self.form == "static":
            errors = np.sqrt(1 - self.dependence**2) * autoregress(errors, self.dependence)
        news[:, 0] += news[:, 1:] @ self.effects.on_treatment

        X = autoregress(news, self.persistence)
        for lag, coef in zip(self.exog_lags, self.coef):
            errors[lag:] += X[: rows - lag] @ coef
        y = autoregress(errors, *self.own)
        settings = {"lags": len(self.own), "exog_lags": self.exog_lags}
        return Sample(X[BURN_IN:], y[BURN_IN:], "series", settings)

    def describe(self) -> dict[str, Any]:
        names = ["form", "persistence", "dependence", "noise", "volatility"]
        facts = {name: getattr(self, name) for name in names} | {
            "family": "gaussian",
            "series": self.coef.shape[1],
            "lags": len(self.own),
            "last_exog_lag": self.exog_lags[-1],
            "own_persistence": self.own.sum(),
        }
        return facts | self.columns.describe() | self.effects.describe(threshold(self.n, self.p))
