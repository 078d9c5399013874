"""What a generator hands over: samples to fit, and the true values of the terms asked about."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


@dataclass(frozen=True)
class Term:
    role: str  # "treatment", "signal", "zero" or "long run"
    key: int | str
    truth: float


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    y: np.ndarray
    model: str = "gaussian"
    settings: dict[str, Any] = field(default_factory=dict)  # for the estimator's constructor
    extras: dict[str, Any] = field(default_factory=dict)  # for its `fit`


class Process(Protocol):
    n: int
    p: int
    terms: tuple[Term, ...]

    def sample(self, rng: np.random.Generator) -> Sample: ...

    def describe(self) -> dict[str, Any]: ...
