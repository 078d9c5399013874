"""Simulated regressions on which to test inference after the adaptive lasso.

``SETTINGS`` 1 to 4 follow Audrino and Camponovo (2013, section 5). Setting 5, ``PERSISTENT``
and the ``COUNTEREXAMPLES`` are this project's own.

Examples
--------
>>> from sparsefit.studies.time_series import COUNTEREXAMPLES, PERSISTENT, SETTINGS
>>> SETTINGS[3].description, PERSISTENT.persistence
('GARCH errors', 0.9)
>>> list(COUNTEREXAMPLES)
['ten neighbours', 'shrunken null', 'small signal', 'one neighbour']
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

from sparsefit.options import check_number, check_option
from sparsefit.solver.kernels.compiler import entry_point

#: Periods simulated and thrown away. With roots of at most 0.9, as in every setting
#: here, the start then changes a variance by less than one part in a million.
BURN_IN = 100

#: Correlation between a counterexample's first column and the sum of its neighbours.
NEIGHBOUR_CORRELATION = 0.9


@entry_point
def _normals(rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw what ``rng.standard_normal(size)`` would, in less than half the time."""
    return rng.standard_normal(size)


@entry_point
def _autoregress(rho: np.ndarray, shocks: np.ndarray) -> np.ndarray:
    """Turn shocks, in place, into y[t] = sum_i rho_i y[t-i] + shocks[t]."""
    for t in range(len(rho), len(shocks)):
        total = shocks[t]
        for i in range(len(rho)):
            total += rho[i] * shocks[t - 1 - i]
        shocks[t] = total
    return shocks


@entry_point
def _garch(shocks: np.ndarray) -> np.ndarray:
    """Scale shocks, in place, by the root of a GARCH(1, 1) variance."""
    variance = 0.75  # its mean under t(5) shocks
    for t in range(len(shocks)):
        shocks[t] *= np.sqrt(variance)
        variance = 0.1 + 0.7 * variance + 0.1 * shocks[t] ** 2
    return shocks


_ERRORS = {
    "normal": _normals,
    "t5": lambda rng, size: rng.standard_t(5, size),
    "garch": lambda rng, size: _garch(rng.standard_t(5, size)),
}


@dataclass(frozen=True)
class Setting:
    """The model ``y[t] = sum_i rho_i y[t-i] + gamma'w[t] + beta'x[t-1] + error[t]``.

    Parameters
    ----------
    description : str
        A few words for tables.
    rho, gamma, beta : tuple of float
        Coefficients of the own lags, and of the contemporaneous and lagged covariates.
    errors : {"normal", "t5", "garch"}
        Standard normal; Student's t with 5 degrees of freedom (variance 5/3); or
        GARCH(1, 1) driven by that t (variance 5/4).
    correlation : float
        The standard normal covariates i and j have correlation ``correlation**|i - j|``.
    persistence : float
        Each covariate is an AR(1) over time with this coefficient.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.time_series import Setting
    >>> setting = Setting("One lag", rho=(0.5,), gamma=(1.0,), beta=(0.0,))
    >>> setting.names
    ['y.L1', 'w1.L0', 'x1.L1']
    >>> Z, y = setting.sample(100, np.random.default_rng(0))
    >>> bool(np.all(Z[1:, 0] == y[:-1]))
    True
    """

    description: str
    rho: tuple[float, ...]
    gamma: tuple[float, ...] = ()
    beta: tuple[float, ...] = ()
    errors: str = "normal"
    correlation: float = 0.0
    persistence: float = 0.0

    def __post_init__(self) -> None:
        check_option("errors", self.errors, _ERRORS)
        check_number("correlation", self.correlation, -1, 1, strict=True)
        check_number("persistence", self.persistence, -1, 1, strict=True)
        if np.any(np.abs(np.roots([-1.0, *self.rho])) > 1 - 1e-10):
            raise ValueError(f"rho={self.rho} does not give a stationary process.")

    @property
    def coef(self) -> np.ndarray:
        """The true coefficients, in the order of `names`."""
        return np.array([*self.rho, *self.gamma, *self.beta], dtype=float)

    @property
    def lags(self) -> int:
        """The number of own lags, as ``AdaptiveARDL`` takes it."""
        return len(self.rho)

    @property
    def exog_lags(self) -> dict[str, list[int]]:
        """The lag of each covariate, as ``AdaptiveARDL`` takes it."""
        current = {f"w{i + 1}": [0] for i in range(len(self.gamma))}
        return current | {f"x{i + 1}": [1] for i in range(len(self.beta))}

    @property
    def names(self) -> list[str]:
        """The name of each column of the lag matrix."""
        own = [f"y.L{lag}" for lag in range(1, self.lags + 1)]
        return own + [f"{name}.L{lag}" for name, (lag,) in self.exog_lags.items()]

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw n rows of the lag matrix Z and of y, from the NumPy Generator ``rng``."""
        covariates, y = self._simulate(n, rng)
        own = [y[np.newaxis, -n - lag : -lag] for lag in range(1, self.lags + 1)]
        return np.concatenate([*own, covariates[:, -n - 1 : -1]]).T, y[-n:]

    def series(self, n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.Series]:
        """Draw the unlagged series X and y whose lag matrix :meth:`sample` would return."""
        covariates, y = self._simulate(n, rng)
        rows, split = n + max(self.lags, bool(self.beta)), len(self.gamma)
        X = np.vstack([covariates[:split, -rows - 1 : -1], covariates[split:, -rows:]]).T
        return pd.DataFrame(X, columns=list(self.exog_lags)), pd.Series(y[-rows:], name="y")

    def _simulate(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return covariates whose column t is (w[t], x[t-1]), and y, one period shorter."""
        _check_draw(n, rng)
        periods = BURN_IN + self.lags + n
        rho, slopes = np.array(self.rho, float), np.array((*self.gamma, *self.beta), float)
        covariates = _normals(rng, len(slopes) * (periods + 1)).reshape(-1, periods + 1)
        if self.persistence:
            covariates[:, 1:] *= np.sqrt(1 - self.persistence**2)
            for covariate in covariates:
                _autoregress(np.array([self.persistence]), covariate)
        if self.correlation:
            covariance = toeplitz(self.correlation ** np.arange(len(slopes)))
            covariates = np.linalg.cholesky(covariance) @ covariates
        shocks = slopes @ covariates[:, :-1] + _ERRORS[self.errors](rng, periods)
        return covariates, _autoregress(rho, shocks)


def _check_draw(n: int, rng: np.random.Generator) -> None:
    check_number("n", n, 1, integer=True)
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng must be a Generator, as from np.random.default_rng, got {rng!r}.")


@dataclass(frozen=True)
class Counterexample:
    """A regression with independent rows, in which inference on the first coefficient is hard.

    All columns and the error are standard normal. The first column has correlation
    0.9 with the sum of its neighbours, which are independent.

    Parameters
    ----------
    description : str
        A few words for tables.
    fixed, local : float
        The first coefficient is ``fixed + local / sqrt(n)``.
    neighbours : int
        The number of other columns.
    neighbour_size : float
        Each neighbour's coefficient is ``neighbour_size / sqrt(n)``.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsefit.studies.time_series import Counterexample
    >>> case = Counterexample("Weak neighbours", fixed=1.0, neighbours=2)
    >>> case.coef_at(100)
    array([1. , 0.3, 0.3])
    >>> case.sample(100, np.random.default_rng(0))[0].shape
    (100, 3)
    """

    description: str
    fixed: float = 0.0
    local: float = 0.0
    neighbours: int = 0
    neighbour_size: float = 3.0

    def coef_at(self, n: int) -> np.ndarray:
        """Return the true coefficients at sample size n."""
        coef = np.array([self.local, *[self.neighbour_size] * self.neighbours]) / np.sqrt(n)
        coef[0] += self.fixed
        return coef

    def sample(self, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Draw Z, of shape (n, 1 + neighbours), and y, from the NumPy Generator ``rng``."""
        _check_draw(n, rng)
        columns = _normals(rng, (1 + self.neighbours) * n).reshape(-1, n)
        if self.neighbours:
            shared = columns[1:].sum(axis=0) / np.sqrt(self.neighbours)
            own = np.sqrt(1 - NEIGHBOUR_CORRELATION**2)
            columns[0] = NEIGHBOUR_CORRELATION * shared + own * columns[0]
        return columns.T, self.coef_at(n) @ columns + _normals(rng, n)


_BLOCK = (0.3, 0.1, 0.0, 0.0, 0.0)
_THREE_BLOCKS = Setting("Gaussian errors", rho=_BLOCK, gamma=_BLOCK, beta=_BLOCK)
_ONE_LAG = Setting(
    "Persistent response", rho=(0.9,), gamma=(0.6, 0.5, 0.4, 0.3, 0.2, 0.1) + (0.0,) * 14
)

#: The five :class:`Setting` objects of the Monte Carlo study, by number. They have Gaussian,
#: heavy-tailed and GARCH errors (1 to 3), a persistent response (4), and correlated covariates
#: and GARCH errors besides (5).
SETTINGS = {
    1: _THREE_BLOCKS,
    2: replace(_THREE_BLOCKS, description="Heavy-tailed errors", errors="t5"),
    3: replace(_THREE_BLOCKS, description="GARCH errors", errors="garch"),
    4: _ONE_LAG,
    5: replace(_ONE_LAG, description="Correlated covariates", errors="garch", correlation=0.9),
}

#: Setting 4 with covariates that persist over time, where least squares itself is biased.
PERSISTENT = replace(_ONE_LAG, description="Persistent covariates", persistence=0.9)

#: Two designs on which the adaptive lasso test rejects a true null too often, then two on
#: which the interval from the selected model covers too rarely: a :class:`Counterexample` by name.
COUNTEREXAMPLES = {
    "ten neighbours": Counterexample("Zero, with ten weak neighbours", neighbours=10),
    "shrunken null": Counterexample("2.05 standard errors from zero", local=2.05),
    "small signal": Counterexample("One standard error from zero", local=1.0),
    "one neighbour": Counterexample("Large, with one weak neighbour", fixed=1.0, neighbours=1),
}
