"""A target and its sources simulated with known coefficients, and the baseline of pooling."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import toeplitz
from scipy.special import expit

from sparsefit.methods.lasso import Lasso
from sparsefit.options import check_number, check_option

_SIGNAL = 0.3


@dataclass(frozen=True)
class TransferProblem:
    """Simulated studies, with the coefficients that made them.

    Attributes
    ----------
    X, y : ndarray
        The target's rows.
    sources : list of (X, y)
        The sources' rows, with the informative ones first.
    coef : ndarray of shape (n_features,)
        The target's coefficients.
    source_coefs : ndarray of shape (n_sources, n_features)
        The sources' coefficients.
    informative : list of int
        The positions of the informative sources.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.transfer import simulate_transfer
    >>> round(simulate_transfer().error(np.zeros(500)), 2)
    1.44
    """

    X: np.ndarray
    y: np.ndarray
    sources: list[tuple[np.ndarray, np.ndarray]]
    coef: np.ndarray
    source_coefs: np.ndarray
    informative: list[int]

    def error(self, estimate: np.ndarray) -> float:
        """Return the squared distance from ``estimate`` to the target's coefficients."""
        return float(np.sum((estimate - self.coef) ** 2))


def simulate_transfer(
    h: int = 2,
    n_informative: int = 12,
    *,
    n_sources: int = 20,
    n_target: int = 150,
    n_source: int = 100,
    n_features: int = 500,
    n_signals: int = 16,
    contrast: str = "sparse",
    others: str = "distant",
    heterogeneous: bool = False,
    flip_first: bool = True,
    family: str = "gaussian",
    random_state: int | np.random.Generator | None = 0,
) -> TransferProblem:
    """Simulate a target and its sources, by default after Li, Cai and Li (2022).

    The target's first ``n_signals`` coefficients are 0.3 and the rest are zero. Features and
    noise are standard normal. The result is a :class:`TransferProblem`.

    Parameters
    ----------
    h : int
        How many coefficients an informative source changes, each by 0.3. This is a count, whereas
        the h of the theory is an l1 radius: the contrast's l1 norm is ``0.3 * h``, plus up to 0.6
        from ``flip_first``. For a dense contrast, ``h`` sets the scale instead, and the norm is
        about ``0.8 * h`` before the flip.
    n_informative, n_sources : int
        The number of informative sources, and of all sources.
    n_target, n_source : int
        The number of rows in the target, and in each source.
    n_features, n_signals : int
        The number of columns, and of the target's non-zero coefficients.
    contrast : {"sparse", "dense"}
        An informative source subtracts 0.3 from ``h`` random coefficients, or adds normal noise
        of standard deviation ``h / 100`` to the first 100.
    others : {"distant", "unrelated", "noise", "wrong units"}
        The other sources have a large contrast (0.5 on ``2 * n_signals`` coefficients, or noise
        of standard deviation ``n_signals / 50``); or the target's coefficients moved a fifth of
        the way along the columns; or no signal; or the target's model with y multiplied by 100.
    heterogeneous : bool
        Give source k = 1, 2, ... a Toeplitz covariance with 2k - 1 bands of 1 / (k + 1).
    flip_first : bool
        Set the first coefficient to -0.3 in informative and distant sources. This contrast is
        shared, so pooling does not average it away.
    family : {"gaussian", "binomial", "poisson"}
        The distribution of y, with its canonical link.
    random_state : int, Generator or None
        The seed.

    Examples
    --------
    >>> from sparsefit.studies.transfer import simulate_transfer
    >>> problem = simulate_transfer(h=6, n_informative=2, n_sources=5)
    >>> problem.X.shape, len(problem.sources), problem.informative
    ((150, 500), 5, [0, 1])
    """
    check_option("contrast", contrast, ("sparse", "dense"))
    check_option("others", others, ("distant", "unrelated", "noise", "wrong units"))
    check_option("family", family, ("gaussian", "binomial", "poisson"))
    check_number("n_informative", n_informative, 0, n_sources, integer=True)
    if max(h, 2 * n_signals) > n_features:
        raise ValueError("n_features must be at least h, and at least twice n_signals.")
    if others == "wrong units" and family != "gaussian":
        raise ValueError('others="wrong units" needs family="gaussian".')

    rng = np.random.default_rng(random_state)
    coef = np.where(np.arange(n_features) < n_signals, _SIGNAL, 0.0)
    X = rng.standard_normal((n_target, n_features))
    y = _response(X @ coef, family, rng)
    sources, source_coefs = [], np.zeros((n_sources, n_features))
    for k in range(n_sources):
        kind = "informative" if k < n_informative else others
        units = 100.0 if kind == "wrong units" else 1.0
        if kind in ("informative", "distant"):
            size, step = (h, _SIGNAL) if kind == "informative" else (2 * n_signals, 0.5)
            source_coefs[k] = coef - _contrast(contrast, size, step, n_features, rng)
            if flip_first:
                source_coefs[k, 0] = -_SIGNAL
        elif kind != "noise":
            source_coefs[k] = np.roll(coef, n_features // 5 if kind == "unrelated" else 0)
        rows = _features(n_source, n_features, k + 1 if heterogeneous else 0, rng)
        sources.append((rows, units * _response(rows @ source_coefs[k], family, rng)))
        source_coefs[k] *= units
    return TransferProblem(X, y, sources, coef, source_coefs, list(range(n_informative)))


def pooled_lasso(X: Any, y: Any, sources: Iterable[tuple[Any, Any]]) -> tuple[np.ndarray, float]:
    """Fit one cross-validated lasso to all the rows, with an intercept for each study.

    This is the baseline that transfer has to match when the studies hardly differ. `X` and `y`
    are the target's rows, and each of ``sources`` is such a pair, with columns matched by position.
    Returns the coefficients and the target's intercept.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.transfer import pooled_lasso
    >>> X = np.arange(10.0)[:, None]
    >>> coef, intercept = pooled_lasso(X, 2 * X[:, 0] + 1, [(X, 2 * X[:, 0] + 50)])
    >>> coef.round(2), round(intercept, 2)
    (array([2.]), 1.0)
    """
    tables = [np.column_stack(study).astype(float) for study in [(X, y), *sources]]
    # Subtracting a row first leaves a constant column exactly zero.
    shifted = [table - table[0] for table in tables]
    centred = np.vstack([table - table.mean(axis=0) for table in shifted])
    coef = Lasso(progress=False).fit(centred[:, :-1], centred[:, -1]).coef_
    return coef, float(tables[0].mean(axis=0) @ np.append(-coef, 1))


def _contrast(kind: str, size: int, step: float, p: int, rng: np.random.Generator) -> np.ndarray:
    delta = np.zeros(p)
    if kind == "sparse":
        delta[rng.choice(p, size, replace=False)] = step
    else:
        delta[:100] = rng.normal(0, size / 100, min(p, 100))
    return delta


def _features(n: int, p: int, k: int, rng: np.random.Generator) -> np.ndarray:
    X = rng.standard_normal((n, p))
    if k == 0:
        return X
    first_row = np.where(np.arange(p) < 2 * k, 1 / (k + 1), 0.0)
    first_row[0] = 1.0
    return X @ np.linalg.cholesky(toeplitz(first_row)).T


def _response(eta: np.ndarray, family: str, rng: np.random.Generator) -> np.ndarray:
    if family == "binomial":
        return rng.binomial(1, expit(eta)).astype(float)
    if family == "poisson":
        return rng.poisson(np.exp(eta)).astype(float)
    return eta + rng.standard_normal(len(eta))
