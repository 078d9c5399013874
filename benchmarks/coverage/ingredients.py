"""The random parts that all kinds of design share: columns, noise and sparse coefficients."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

MOST_SIGNALS = 15


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def pick(rng: Generator, *options: Any) -> Any:
    return options[rng.integers(len(options))]


def autoregress(shocks: np.ndarray, *coef: float, axis: int = 0) -> np.ndarray:
    return lfilter([1], [1, *(-c for c in coef)], shocks, axis=axis)


def mix(own: np.ndarray, common: np.ndarray, share: float) -> np.ndarray:
    """Give `common` a share of the variance, and keep the total."""
    return np.sqrt(1 - share) * own + np.sqrt(share) * common


def shocks(rng: Generator, law: str, size: int) -> np.ndarray:
    """Independent noise of mean 0 and variance 1."""
    if law == "t3":
        return rng.standard_t(3, size) / np.sqrt(3)
    if law == "skewed":
        return rng.exponential(size=size) - 1
    return rng.standard_normal(size)


def unequal_scale(driver: np.ndarray, strength: float) -> np.ndarray:
    """Standard deviations that follow `driver`, bounded so that no single row holds all noise."""
    z = (driver - driver.mean()) / driver.std()
    scale = np.exp(strength * np.clip(z, -2, 2))
    return scale / np.sqrt(np.mean(scale**2))


def threshold(n: int, p: int) -> float:
    """The size near which a lasso starts to see a coefficient."""
    return float(np.sqrt(2 * np.log(p) / n))


def most_nonzero(n: int, p: int) -> int:
    """The largest s with s log p below n/2."""
    return int(np.ceil(n / 2 / np.log(p))) - 1


@dataclass(frozen=True)
class Effects:
    """Sparse effects of the controls on the outcome and on the treatment."""

    on_outcome: np.ndarray
    on_treatment: np.ndarray
    aligned: bool

    @classmethod
    def draw(cls, rng: Generator, width: int, most: int, unit: float) -> Self:
        count = rng.integers(max(0, min(most, MOST_SIGNALS, width)) + 1)
        confounders = pick(rng, count, rng.integers(count + 1))
        # Neighbours are correlated under a Toeplitz structure, and scattered columns are not.
        support = pick(rng, np.arange(count), rng.permutation(width)[:count])
        aligned = pick(rng, True, False)
        size = log_uniform(rng, 0.2, 5)
        # Equal sizes let both lassos miss a confounder; unequal ones let one of them miss it.
        sizes = [size, pick(rng, size, log_uniform(rng, 0.2, 5))]
        spread = pick(rng, 0.0, 0.5)
        effects = np.zeros((2, width))
        for effect, multiple in zip(effects, sizes):
            signs = 1 if aligned else rng.choice([-1, 1], count)
            effect[support] = signs * multiple * unit * rng.lognormal(0, spread, count)
        effects[1, support[confounders:]] = 0
        return cls(effects[0], effects[1], aligned)

    def describe(self, unit: float) -> dict[str, Any]:
        """Sizes are medians, in multiples of `unit`."""

        def size(effect: np.ndarray) -> float:
            return np.median(np.abs(effect[effect != 0])) / unit if effect.any() else 0.0

        return {
            "signals": np.count_nonzero(self.on_outcome),
            "confounders": np.count_nonzero(self.on_treatment),
            "size_on_outcome": size(self.on_outcome),
            "size_on_treatment": size(self.on_treatment),
            "aligned": self.aligned,
        }


@dataclass(frozen=True)
class Columns:
    """A law for rows. Drawing from it costs O(np), since no covariance matrix is factored."""

    structure: str
    correlation: float
    loadings: np.ndarray
    skewed: np.ndarray
    rates: np.ndarray  # the share of ones in a rare column, and 0 for other columns

    @classmethod
    def draw(cls, rng: Generator, n: int, width: int, rare: bool = True) -> Self:
        structure = pick(rng, "independent", "toeplitz", "equicorrelated", "factors")
        correlation = 0.0 if structure == "independent" else rng.uniform(0.2, 0.9)
        loadings = np.ones((1, width))
        if structure == "factors":
            loadings = rng.standard_normal((rng.integers(1, 6), width))
        skewed = rng.random(width) < pick(rng, 0, 0, 0.3, 1)
        is_rare = rng.random(width) < rare * pick(rng, 0, 0, 0.1, 0.4)
        rates = is_rare * rng.integers(2, min(20, n // 6) + 1, width) / n
        loadings /= np.linalg.norm(loadings, axis=0)
        return cls(structure, correlation, loadings, skewed & ~is_rare, rates)

    def normal(self, rng: Generator, rows: int) -> np.ndarray:
        Z = rng.standard_normal((rows, len(self.rates)))
        if self.structure == "independent":
            return Z
        if self.structure == "toeplitz":
            Z[:, 1:] *= np.sqrt(1 - self.correlation**2)
            return autoregress(Z, self.correlation, axis=1)
        factors = rng.standard_normal((rows, len(self.loadings)))
        return mix(Z, factors @ self.loadings, self.correlation)

    def shape(self, Z: np.ndarray) -> np.ndarray:
        """Turn normal columns into skewed and rare ones, in place."""
        # A lognormal, about standardised. Uncapped, it would give Poisson counts no mean.
        Z[:, self.skewed] = (np.exp(0.8 * np.minimum(Z[:, self.skewed], 3)) - 1.37) / 1.25
        for j in np.flatnonzero(self.rates):
            Z[:, j] = largest(Z[:, j], self.rates[j])
        return Z

    def describe(self) -> dict[str, Any]:
        return {
            "structure": self.structure,
            "correlation": self.correlation,
            "skewed_columns": np.count_nonzero(self.skewed),
            "rare_columns": np.count_nonzero(self.rates),
        }


def largest(latent: np.ndarray, share: float) -> np.ndarray:
    """Mark a fixed number of entries, at least two, so that the dummy is always identified."""
    count = max(2, round(share * len(latent)))
    return (latent >= np.partition(latent, -count)[-count]).astype(float)
