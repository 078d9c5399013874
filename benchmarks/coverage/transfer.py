"""A target regression with sources that help or mislead, and differ in the terms asked about."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from .ingredients import log_uniform, pick
from .problem import Sample, Term
from .regression import Regression


@dataclass(frozen=True)
class Source:
    rows: int
    coef: np.ndarray
    helpful: bool


def draw_source(rng: Generator, target: Regression, helpful: bool, shift: float) -> Source:
    coef = target.coef
    if helpful:
        changed = rng.permutation(target.p)[: rng.integers(4)]
        coef[changed] += rng.normal(0, 1 / np.sqrt(target.n), len(changed))
    else:
        coef = pick(rng, -coef, rng.permutation(coef), coef)
        changed = rng.permutation(target.p)[:10]
        coef[changed] += rng.choice([-0.5, 0.5], len(changed))
    # All sources lean the same way, so that pooling them does not average the shift away.
    coef[[term.key for term in target.terms]] += shift
    return Source(round(target.n * log_uniform(rng, 0.5, 3)), coef, helpful)


@dataclass(frozen=True)
class Transfer:
    n: int
    p: int
    terms: tuple[Term, ...]
    target: Regression
    sources: list[Source]
    shift: float

    @classmethod
    def draw(cls, rng: Generator, n: int, p: int) -> Self:
        target = Regression.draw(rng, n, p, pick(rng, "gaussian", "binomial"))
        # A shift of a few standard errors is too small to detect and too large to ignore.
        shift = pick(rng, 0, 1, 1, -1, -1) * log_uniform(rng, 1, 10) / np.sqrt(n)
        helpful = rng.random(rng.integers(1, 5)) < pick(rng, 0, 0.5, 0.5, 1)
        sources = [draw_source(rng, target, bool(flag), shift) for flag in helpful]
        return cls(n, p, target.terms, target, sources, shift)

    def sample(self, rng: Generator) -> Sample:
        own, sources = self.target.sample(rng), []
        for source in self.sources:
            X = self.target.features(rng, source.rows)
            sources.append((X, self.target.outcome(rng, X, source.coef)))
        return Sample(own.X, own.y, f"transfer {own.model}", extras={"sources": sources})

    def describe(self) -> dict[str, Any]:
        return self.target.describe() | {
            "sources": len(self.sources),
            "helpful_sources": sum(source.helpful for source in self.sources),
            "source_rows": sum(source.rows for source in self.sources),
            "source_shift": self.shift,
        }
