"""The regressions that intervals come from: one on all terms, or one for each question."""

from dataclasses import dataclass, field

import numpy as np

from sparsefit.inference.absorbed import NONE, Absorbed
from sparsefit.inference.least_squares import LeastSquares
from sparsefit.inference.likelihood import absorbed_fit, likelihood_fit
from sparsefit.inference.linear_fit import LinearFit
from sparsefit.solver.arrays import Floats, Indices, Mask, lazy
from sparsefit.solver.losses import Loss


@dataclass(eq=False)
class Structure:
    """What a method knows of its data beyond X and y."""

    is_serial = False  #: whether the rows are consecutive periods
    guess: Floats | None = None  #: coefficients from other data, which may predict y

    def companions(self, terms: Indices) -> Indices:
        """Return the columns that every regression for these terms must hold."""
        return np.empty(0, np.intp)

    def correct(self, fit: LeastSquares, columns: Indices) -> None:
        """Remove the bias from a fit whose first terms are these columns."""


@dataclass(eq=False)
class FullModel:
    """Estimates every term from one regression. The terms are the columns, then any intercept."""

    X: Floats
    loss: Loss
    is_weighted: bool
    intercept: bool
    forced: Mask  #: the columns that are in every regression
    structure: Structure
    reduce_bias: bool
    absorbed: Absorbed = field(default=NONE, kw_only=True)

    @property
    def name(self) -> str:
        if self.loss.is_quadratic:
            return "least_squares"
        return "conditional_likelihood" if self.whole.is_conditional else "likelihood"

    @lazy
    def whole(self) -> LeastSquares:
        """The fit of all terms."""
        return self.regress(self.X, np.arange(self.X.shape[1]))

    def estimate(self, contrasts: Floats) -> tuple[LinearFit, Indices]:
        """Return the fit of ``contrasts @ terms``, and the columns that its regression holds."""
        return self.whole.combined(contrasts), np.arange(self.X.shape[1])

    def regress(self, design: Floats, columns: Indices) -> LeastSquares:
        """Fit y to a design that starts with these columns of X."""
        loss = self.loss
        if not loss.is_quadratic and self.absorbed.swept is not None:
            return absorbed_fit(design, loss, self.absorbed, self.reduce_bias)
        if not loss.is_quadratic:
            return likelihood_fit(design, loss, self.intercept, self.reduce_bias)
        weights = loss.weights * len(loss.y) if self.is_weighted else None
        fit = LeastSquares(design, loss.y, self.intercept, weights, self.absorbed)
        if self.reduce_bias and fit.df_resid > 0:
            self.structure.correct(fit, columns)
        return fit
