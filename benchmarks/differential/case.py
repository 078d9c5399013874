"""One call to the library: the data, the settings, and the form in which they are handed over."""

from dataclasses import dataclass

import numpy as np

TOL = 1e-6
CHOICES = ("multinomial", "cox")


@dataclass(frozen=True)
class Case:
    X: np.ndarray
    y: np.ndarray  # for Cox, the time and the event
    method: str = "Lasso"
    family: str = "gaussian"
    rule: float | str = "cv"
    l1_ratio: float = 1.0
    cv: object = 5
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    groups: np.ndarray | None = None
    unpenalized: tuple = ()
    fit_intercept: bool = True
    standardize: bool = True
    refit: bool = False
    sources: tuple = ()
    frequency_weights: bool = False
    storage: str = "C"
    labels: tuple | None = None
    # The way back to the original case: where its rows, columns and classes went, and the sign.
    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    sign: int = 1
    classes: np.ndarray | None = None
    note: str = ""

    @property
    def w(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def shift(self):
        """The offset, with a row for each predictor."""
        zeros = np.zeros((self.width, len(self.y)))
        return zeros if self.offset is None else zeros + self.offset.T

    @property
    def width(self):
        return len(np.unique(self.y)) if self.family == "multinomial" else 1

    @property
    def is_share(self):
        return self.family == "binomial" and bool((self.y % 1).any())

    @property
    def original_classes(self):
        return np.arange(self.width) if self.classes is None else self.classes

    @property
    def original_rows(self):
        return np.arange(len(self.y)) if self.rows is None else self.rows

    @property
    def original_columns(self):
        return np.arange(self.X.shape[1]) if self.columns is None else self.columns

    @property
    def is_slope(self):
        return self.method in ("Slope", "slope_path")

    @property
    def is_path(self):
        return self.method.endswith("_path")

    @property
    def is_transfer(self):
        return self.method == "TransLasso"

    def folds(self):
        """The splits as a list, or None where the library chooses them."""
        if isinstance(self.cv, int):
            return None
        if isinstance(self.cv, list):
            return self.cv
        return list(self.cv.split(self.X, self.y, self.groups))

    def describe(self):
        words = [self.method, self.family, "{} x {}".format(*self.X.shape)]
        if not self.is_path:
            words.append(f"alpha={self.rule}")
        if self.rule == "cv":
            words.append(f"cv={self.cv if isinstance(self.cv, int) else type(self.cv).__name__}")
        words += [k for k in ("weights", "offset", "groups") if getattr(self, k) is not None]
        words += [f"{k}=False" for k in ("fit_intercept", "standardize") if not getattr(self, k)]
        words += [f"l1_ratio={self.l1_ratio}"] * (self.l1_ratio < 1) + ["shares"] * self.is_share
        words += ["refit"] * self.refit + [f"{len(self.sources)} sources"] * self.is_transfer
        words += [f"unpenalized={list(self.unpenalized)}"] * bool(self.unpenalized)
        return f"{', '.join(words)}; {self.note}"
