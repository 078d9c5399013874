"""Regressions of any family on a confounded treatment, in column 0, and its controls."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from . import ingredients
from .ingredients import Columns, Effects, largest, log_uniform, mix, pick, shocks, threshold
from .problem import Sample, Term

# With a wider linear predictor, outcomes are all but certain, or counts astronomical.
WIDEST_PREDICTOR = {"gaussian": np.inf, "binomial": 2.5, "poisson": 1.0}


@dataclass(frozen=True)
class Clusters:
    shares: np.ndarray
    in_columns: float  # shares of the variance that a cluster's rows have in common
    in_noise: float

    @classmethod
    def draw(cls, rng: Generator, n: int) -> Self:
        count = round(log_uniform(rng, 6, min(50, n // 3)))
        sizes = rng.lognormal(0, rng.uniform(0.2, 1), count)
        return cls(sizes / sizes.sum(), rng.uniform(0, 0.7), rng.uniform(0.05, 0.5))

    def labels(self, rows: int) -> np.ndarray:
        count = len(self.shares)
        ends = np.round(np.cumsum(self.shares) * (rows - 2 * count)).astype(int)
        return np.repeat(np.arange(count), 2 + np.diff(ends, prepend=0))


@dataclass(frozen=True)
class Regression:
    family: str
    n: int
    columns: Columns
    effects: Effects
    effect: float
    treatment: str
    treated_share: float
    clusters: Clusters | None
    noise: str = "normal"
    unequal: float = 0.0
    variance_column: int = 0
    overdispersion: float = 0.0
    intercept: float = 0.0
    terms: tuple[Term, ...] = ()

    @classmethod
    def draw(cls, rng: Generator, n: int, p: int, family: str, clustered: bool = False) -> Self:
        most = min(ingredients.most_nonzero(n, p) - 1, p - 2)
        kinds = ["continuous", "continuous", "skewed", "binary", "rare"]
        treatment = pick(rng, *kinds, *["by cluster"] * (4 * clustered))
        rare_share = log_uniform(rng, 3, min(20, n / 8)) / n
        process = cls(
            family,
            n,
            Columns.draw(rng, n, p - 1),
            Effects.draw(rng, p - 1, most, threshold(n, p)),
            effect=pick(rng, 0.0, rng.uniform(-1, 1), rng.uniform(0.2, 1)),
            treatment=treatment,
            treated_share=rare_share if treatment == "rare" else rng.uniform(0.1, 0.5),
            clusters=Clusters.draw(rng, n) if clustered else None,
        )
        return process.with_outcome(rng).with_terms(rng)

    def with_outcome(self, rng: Generator) -> Self:
        if self.family == "gaussian":
            return replace(
                self,
                noise=pick(rng, "normal", "normal", "t3", "t3", "skewed"),
                unequal=pick(rng, 0.0, rng.uniform(-0.3, 0.6)),
                variance_column=pick(rng, 0, 0, 1),
            )
        pilot = self.features(rng, self.n) @ self.coef
        shrink = WIDEST_PREDICTOR[self.family] / max(pilot.std(), WIDEST_PREDICTOR[self.family])
        poisson = self.family == "poisson"
        level = rng.uniform(-1, 2) if poisson else rng.uniform(-1.5, 0.5)
        return replace(
            self,
            effect=shrink * self.effect,
            effects=replace(self.effects, on_outcome=shrink * self.effects.on_outcome),
            intercept=level - shrink * pilot.mean(),
            overdispersion=poisson * pick(rng, 0.0, rng.uniform(0.1, 1)),
        )

    def with_terms(self, rng: Generator) -> Self:
        coef, terms = self.coef, [Term("treatment", 0, self.effect)]
        for role, among in [("signal", coef[1:] != 0), ("zero", coef[1:] == 0)]:
            if among.any():
                # The first null column is often the neighbour of a signal.
                j = 1 + int(pick(rng, among.argmax(), rng.choice(np.flatnonzero(among))))
                terms.append(Term(role, j, coef[j]))
        return replace(self, terms=tuple(terms))

    @property
    def coef(self) -> np.ndarray:
        return np.r_[self.effect, self.effects.on_outcome]

    @property
    def p(self) -> int:
        return len(self.coef)

    def features(self, rng: Generator, rows: int) -> np.ndarray:
        Z = self.columns.normal(rng, rows)
        own = shocks(rng, "skewed" if self.treatment == "skewed" else "normal", rows)
        if self.clusters:
            groups, count = self.clusters.labels(rows), len(self.clusters.shares)
            Z = mix(Z, self.columns.normal(rng, count)[groups], self.clusters.in_columns)
            own = mix(own, rng.standard_normal(count)[groups], self.clusters.in_columns)
        controls = self.columns.shape(Z)
        treatment = controls @ self.effects.on_treatment + own
        if self.treatment == "by cluster":
            means = np.bincount(groups, treatment) / np.bincount(groups)
            treatment = largest(means, self.treated_share)[groups]
        elif self.treatment in ("binary", "rare"):
            treatment = largest(treatment, self.treated_share)
        return np.column_stack([treatment, controls])

    def outcome(self, rng: Generator, X: np.ndarray, coef: np.ndarray) -> np.ndarray:
        rows, predictor = len(X), self.intercept + X @ coef
        if self.family == "binomial":
            return rng.binomial(1, expit(predictor))
        if self.family == "poisson":
            mean = np.exp(predictor)
            if self.overdispersion:  # a factor of mean 1 leaves the coefficients true
                mean *= rng.gamma(1 / self.overdispersion, self.overdispersion, rows)
            return rng.poisson(mean)
        noise = shocks(rng, self.noise, rows)
        if self.clusters:
            common = shocks(rng, self.noise, len(self.clusters.shares))
            noise = mix(noise, common[self.clusters.labels(rows)], self.clusters.in_noise)
        scale = ingredients.unequal_scale(X[:, self.variance_column], self.unequal)
        return predictor + scale * noise

    def sample(self, rng: Generator) -> Sample:
        X = self.features(rng, self.n)
        extras = {"groups": self.clusters.labels(self.n)} if self.clusters else {}
        return Sample(X, self.outcome(rng, X, self.coef), self.family, extras=extras)

    def describe(self) -> dict[str, Any]:
        names = ["family", "treatment", "noise", "unequal", "overdispersion", "intercept"]
        facts = {name: getattr(self, name) for name in names}
        units = self.n
        if self.clusters:
            sizes = np.bincount(self.clusters.labels(self.n))
            facts |= {"clusters": len(sizes), "largest_cluster": sizes.max()}
            facts |= {"cluster_correlation": self.clusters.in_noise}
            units = len(sizes) if self.treatment == "by cluster" else units
        if self.treatment not in ("continuous", "skewed"):
            facts["treated"] = max(2, round(self.treated_share * units))
        return facts | self.columns.describe() | self.effects.describe(threshold(self.n, self.p))
