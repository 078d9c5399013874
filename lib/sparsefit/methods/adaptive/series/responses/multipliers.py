"""The response of y to a pulse in a regressor, as an ARDL equation implies it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from sparsefit.inference.linear_fit import Errors, LinearFit
from sparsefit.methods.adaptive.series.diagnostics import Questions
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.rank import square_root

#: Rounds of the search for each end of a band. It moves half way each time, so that it settles.
ROUNDS = 8

PULSE = ["coef", "estimate", "std_err", "ci_low", "ci_high"]
RUNNING_SUM = [f"cumulative_{name}" for name in PULSE]


def multiplier_table(questions: Questions, steps: int, chosen: Any, level: float) -> pd.DataFrame:
    """Return each regressor's multipliers and their running sums, from step 0 to ``steps``."""
    equation, columns = questions.equation, questions.regressors(chosen)
    terms, own = equation.terms, equation.terms.of(0)
    rows = []
    blocks = [np.r_[own, terms.of(column)] for column in columns]
    fits = questions.ask([questions.indicators(block) for block in blocks], lambda *fit: fit)
    for block, (fit, errors) in zip(blocks, fits):
        parts = []
        for is_cumulative in False, True:
            response = _Response(terms.lags[block], len(own), steps, is_cumulative)
            parts += [response.at(equation.coef[block])[0], *response.bands(fit, errors, level)]
        rows.append(np.transpose(parts))
    index = pd.MultiIndex.from_product(
        [columns.index, range(steps + 1)], names=["variable", "step"]
    )
    table = pd.DataFrame(np.reshape(rows, (-1, 2 * len(PULSE))), index, PULSE + RUNNING_SUM)
    table.attrs["level"] = level
    return table


class _Response:
    """The multipliers as a function of the coefficients: y's own lags, then one regressor's."""

    def __init__(self, lags: Indices, n_own: int, steps: int, is_cumulative: bool) -> None:
        self.lags, self.n_own, self.steps = lags, n_own, np.arange(steps + 1)
        self.pulse = np.ones(steps + 1) if is_cumulative else np.eye(1, steps + 1)[0]

    def at(self, coef: Floats) -> tuple[Floats, Floats]:
        """Return each step's multiplier and its gradient. Each step may have its own ``coef``."""
        steps, k = self.steps, self.n_own
        coef = np.atleast_2d(coef)
        back = steps[:, None] - self.lags  # the step that each term reads, at each step
        # What a unit in x's coefficient adds, then the multipliers, then what one in y's adds.
        unit = self._filtered(coef, np.broadcast_to(self.pulse, (len(coef), len(steps))))
        path = np.einsum("csj,cj->cs", unit[:, back[:, k:].clip(-1)], coef[:, k:])
        echo, rows = self._filtered(coef, path), steps[:, None] % len(coef)
        gradient = np.c_[echo[rows, back[:, :k].clip(-1)], unit[rows, back[:, k:].clip(-1)]]
        return path[rows[:, 0], steps], gradient

    def bands(self, fit: LinearFit, errors: Errors, level: float) -> list[Floats]:
        """Return the estimates, the delta method's standard errors, and the ends of the bands.

        A late multiplier is a high power of the persistence, so its error is far from symmetric.
        The band is its range over the coefficients that lie within t standard errors.
        """
        estimate, gradient = self.at(fit.coef)
        std_err, df = fit.combined(gradient).standard_errors(errors)
        root = square_root(fit.influence.T @ fit.influence)
        radius = special.stdtrit(df, (1 + level) / 2) * np.nan_to_num(std_err)
        radius *= inverse(np.linalg.norm(gradient @ root.T, axis=1))
        ends = []
        for sign in -1, 1:
            slope, direction, end = gradient, np.zeros(len(root)), estimate
            for _ in range(ROUNDS):
                direction = _units(direction + _units(sign * slope @ root.T))
                value, slope = self.at(fit.coef + radius[:, None] * direction @ root)
                end = sign * np.maximum(sign * end, sign * value)
            ends.append(end)
        return list(np.where(np.isnan(std_err), np.nan, [estimate, std_err, *ends]))

    def _filtered(self, coef: Floats, inputs: Floats) -> Floats:
        """Pass each row through its own autoregression. A last zero stands for steps before 0."""
        outputs, own = np.pad(inputs, ((0, 0), (0, 1))), self.lags[: self.n_own]
        for step in self.steps:
            outputs[:, step] += np.vecdot(outputs[:, (step - own).clip(-1)], coef[:, : self.n_own])
        return outputs


def _units(rows: Floats) -> Floats:
    return rows * inverse(np.linalg.norm(rows, axis=1))[:, None]
