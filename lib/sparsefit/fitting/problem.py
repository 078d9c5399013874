"""A regression problem in the user's units, ready to be solved under any penalty."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from sparsefit.data.designs import StandardizedMoments, StandardizedRows, inverse
from sparsefit.data.moments import Moments, moments_of
from sparsefit.data.rows import Data, check_data
from sparsefit.data.tables import check_vector
from sparsefit.fitting.path import Path
from sparsefit.options import check_number, check_option
from sparsefit.parallel import track
from sparsefit.solver import L1, Penalty, Solution, Solver
from sparsefit.solver.arrays import Floats, Mask

Source = Data | Moments
SizeLimit = Callable[[Floats], Mask] | None  # Marks the rows of coefficients that are too large.

N_ALPHAS = 100


def suits_moments(data: Data, n_alphas: int = N_ALPHAS) -> bool:
    """Whether forming the whole Gram matrix is the quickest way to solve at this many alphas."""
    n, p = data.X.shape
    if data.family != "gaussian" or sparse.issparse(data.X):
        return False
    return p <= 32 or (p <= 128 and n <= 500) or (n_alphas >= 10 and p <= min(n / 2, 2000))


def check_alphas(alphas: Any) -> Floats | None:
    """A user's grid of alphas, if there is one."""
    if alphas is None:
        return None
    alphas = check_vector(np.atleast_1d(alphas), "alphas")
    if not len(alphas) or alphas.min() < 0:
        raise ValueError("alphas must hold at least one value, and none may be negative.")
    return alphas


class Problem:
    """Centres and scales the columns, and projects out the ``free`` (unpenalised) ones.

    ``n_alphas`` is how many solves to expect, which affects the speed and not the answer.

    Attributes
    ----------
    design : GramDesign or RowDesign
        What the solver sees. Free and constant columns are zero in it.
    inverse_scale : array of shape (p,)
        Turns a coefficient of the design into the user's units.
    """

    def __init__(
        self,
        source: Source,
        *,
        fit_intercept: bool = True,
        standardize: bool = True,
        free: Mask | None = None,
        tol: float = 1e-6,
        n_alphas: int = N_ALPHAS,
    ) -> None:
        self.fit_intercept = bool(check_option("fit_intercept", fit_intercept, (True, False)))
        self.standardize = bool(check_option("standardize", standardize, (True, False)))
        self.tol = check_number("tol", tol, 0)
        self.source, self.n, self.n_features = source, source.n, source.n_features
        self.family = source.family if isinstance(source, Data) else "gaussian"
        self.free = np.zeros(self.n_features, dtype=bool) if free is None else free
        self._free_columns = self.free.nonzero()[0]
        self.n_penalized = self.n_features - len(self._free_columns)
        options = self._free_columns, self.fit_intercept, self.standardize
        # Projection is more accurate on rows, where the condition number is not squared.
        if isinstance(source, Data) and (self.free.any() or not suits_moments(source, n_alphas)):
            self._scaled: StandardizedRows | StandardizedMoments = StandardizedRows(
                source, *options
            )
        else:
            moments = source if isinstance(source, Moments) else moments_of(source)
            self._scaled = StandardizedMoments(moments, *options)
        self.design, self.inverse_scale = self._scaled.design, self._scaled.inverse_scale

    def like(self, source: Source, free: Mask | None = None) -> "Problem":
        """A problem with these settings, on other data or with other free columns."""
        settings = {name: getattr(self, name) for name in ("fit_intercept", "standardize", "tol")}
        return Problem(source, free=self.free if free is None else free, **settings)

    @cached_property
    def column_sizes(self) -> Floats:
        """The root mean square of each column of the design, before projection."""
        return self._scaled.size * self.inverse_scale

    def grid(self, penalty: Penalty) -> Floats:
        """From the least alpha that selects nothing, down to 1e-4 of it (1e-2 if wide)."""
        decades = 4 if self.n > self.n_features else 2
        largest = penalty.dual_norm(self.design.xy) or 1.0
        return largest * 10.0 ** (np.arange(N_ALPHAS) * (-decades / (N_ALPHAS - 1)))

    def path(
        self,
        penalty: Penalty,
        alphas: Floats | None = None,
        too_large: SizeLimit = None,
        progress: bool | str = False,
    ) -> Path:
        """Solve at each alpha. With a size limit they must decrease, and may end early."""
        alphas = self.grid(penalty) if alphas is None else np.asarray(alphas, dtype=np.float64)
        if (alphas[1:] > alphas[:-1]).any():
            order = np.argsort(-alphas, kind="stable")
            return self.path(penalty, alphas[order], None, progress).take(np.argsort(order))
        if alphas[-1] == 0:
            return self._path_to_zero(penalty, alphas, too_large, progress)
        return self._report(self.solve(penalty, alphas, too_large, progress), penalty)

    def solve(
        self, penalty: Penalty, alphas: Floats, too_large: SizeLimit, progress: bool | str
    ) -> Solution:
        """The solver's answer at positive, decreasing alphas, whether or not it converged."""
        solver = Solver(self.design, penalty, self.tol)
        return solver.solve(alphas, too_large, lambda steps: track(steps, progress, "path"))

    def scaled_fit(self, penalty: Penalty, level: float, too_large: SizeLimit = None) -> Path:
        """The square-root formulation: the one fit with ``alpha = level * sqrt(RSS / n)``."""
        solution = Solver(self.design, penalty, self.tol).solve_scaled(level, too_large)
        return self._report(solution, penalty)

    def refit(self, penalty: Penalty, coef: Floats) -> tuple[Floats, float]:
        """Maximum likelihood with the zeros, and the ties within clusters, of ``coef``."""
        clusters = penalty.clusters(coef * inverse(self.inverse_scale))
        groups = [*clusters, *self._free_columns[:, None]] or [np.empty(0, np.intp)]
        members = np.concatenate(groups)
        signs = np.where(self.free, 1.0, np.sign(coef) * self.inverse_scale)[members]
        starts = np.cumsum([0, *map(len, groups)])
        pattern = sparse.csc_array((signs, members, starts), shape=(len(coef), len(groups)))
        if isinstance(source := self.source, Data):
            X = source.X[:, members] @ pattern[members]
            source = replace(source, X=sparse.csc_array(X) if sparse.issparse(X) else X, names=None)
        else:
            xx = pattern.T @ source.xx @ pattern
            mean, xy = source.x_mean @ pattern, source.xy @ pattern
            source = replace(source, x_mean=mean, xx=xx, xy=xy, names=None)
        fit = self.like(source, np.ones(len(groups), dtype=bool))._null_fit()
        return pattern @ fit.coefs[0], float(fit.intercepts[0])

    def _null_fit(self) -> Path:
        return self.path(L1(np.full(self.n_features, np.inf)), np.ones(1))

    def _path_to_zero(
        self, penalty: Penalty, alphas: Floats, too_large: SizeLimit, progress: bool | str
    ) -> Path:
        """With no penalty every usable column is free, and the fit is direct."""
        usable = np.isfinite(penalty.thresholds) & (self.inverse_scale > 0)
        usable &= self.design.null_loss > 0
        direct = self.like(self.source, self.free | usable)._null_fit()
        direct = replace(
            direct, alphas=np.zeros(1), penalty=penalty, scale=inverse(self.inverse_scale)
        )
        path = direct.take(np.zeros(np.sum(alphas == 0), np.intp))
        if alphas[0] == 0:
            return path
        head = self.path(penalty, alphas[alphas > 0], too_large, progress)
        if too_large is not None and too_large(direct.values * direct.scale[direct.columns])[0]:
            return head
        return head.followed_by(path)

    def _report(self, solution: Solution, penalty: Penalty) -> Path:
        if not solution.converged.all():
            worst = np.argmax(np.where(solution.converged, -np.inf, solution.gaps))
            warnings.warn(
                f"The duality gap did not reach tol={self.tol:g} times the objective at "
                f"{np.sum(~solution.converged)} alpha(s). The largest gap is "
                f"{solution.gaps[worst]:.3g}, at alpha={solution.alphas[worst]:.6g}.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self.to_path(solution, penalty)

    def to_path(self, solution: Solution, penalty: Penalty) -> Path:
        """A solution in the user's units."""
        free, intercepts = self._scaled.restore(solution)
        used = solution.values.any(axis=0)
        columns = solution.columns[used]
        values = solution.values.compress(used, axis=1)
        values *= self.inverse_scale[columns]
        if free.shape[1]:
            columns, values = (
                np.concatenate((columns, self._free_columns)),
                np.hstack((values, free)),
            )
        return Path(
            alphas=solution.alphas,
            intercepts=intercepts - values @ self._scaled.center[columns],
            gaps=solution.gaps,
            deviances=2 * self.n * solution.losses,
            columns=columns,
            values=values,
            scale=inverse(self.inverse_scale),
            penalty=penalty,
            names=self.source.names,
            family=self.family,
        )


def check_source(X: Any, y: Any, sample_weight: Any, offset: Any, family: str) -> Source:
    """The data of a path function, whose X may be Moments instead of rows."""
    if not isinstance(X, Moments):
        return check_data(X, y, sample_weight, offset, family)
    if family != "gaussian" or any(v is not None for v in (y, sample_weight, offset)):
        raise ValueError("Moments serve the Gaussian family, without y, sample_weight or offset.")
    return X
