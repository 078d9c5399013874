"""The cross-validated lasso on the target alone: the fit that transfer has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sparsefit.data.rows import Rows
from sparsefit.data.standardized import Settings, standardized
from sparsefit.fitting.path import Path
from sparsefit.fitting.problem import Regression
from sparsefit.fitting.search import Scored, Search, choose
from sparsefit.solver.arrays import Floats, Mask
from sparsefit.solver.penalties import L1

#: The ratio of one alpha to the last. Held-out error is so smooth that a parabola through three
#: such points finds its minimum as well as a fine grid does.
STEP = 0.75

#: The search stops this many steps past the least error, once the model is large enough (a
#: quarter as many features as rows) for the rise to be overfitting and not a plateau.
PATIENCE = 2

FIRST_STEPS = 6


@dataclass
class _CoarseSearch(Search):
    window: int = PATIENCE
    coefs: dict[tuple[int, float], Floats] = field(default_factory=dict)  # By fold and alpha.

    def keep(self, k: int, path: Path) -> None:
        self.coefs.update({(k, alpha): coef for alpha, coef in zip(path.alphas, path.coefs)})

    def onward(self, found: Scored) -> Floats | None:
        path, design = found.path, self.problem.design
        is_large = np.count_nonzero(path.values[-1]) > design.n_obs / 4
        steps = (
            found.scores.argmin() + PATIENCE + 1 - len(path.alphas)
            if is_large
            else FIRST_STEPS // 2
        )
        if steps <= 0 or path.alphas[-1] < self.problem.grid()[-1]:
            return None
        return path.alphas[-1] * STEP ** np.arange(1, steps + 1)


def tuned_lasso(
    target: Rows, folds: Sequence[tuple[Rows, Rows]], settings: Settings, tol: float
) -> tuple[list[Floats], Mask]:
    """The coefficients in each fold and last on the whole target, and the folds that count."""
    penalty = L1(np.ones(target.schema.n_features))
    *trained, whole = [
        Regression(standardized(rows, settings), penalty, tol)
        for rows in [*(train for train, _ in folds), target]
    ]
    alphas = (whole.alpha_max or 1.0) * STEP ** np.arange(FIRST_STEPS)
    search = _CoarseSearch(whole, alphas)
    found = search.by_cv(lambda k: (trained[k], folds[k][1]), len(folds), n_jobs=1)
    coefs = [search.coefs[k, found.path.alphas[choose(found)]] for k in range(len(folds))]
    return [*coefs, whole.path(np.array([_vertex(found)])).coefs[0]], search.held_out.tame()


def _vertex(found: Scored) -> float:
    """The alpha at which the parabola through the least error and its neighbours is lowest."""
    best, alphas = choose(found), found.path.alphas
    if not 0 < best < len(alphas) - 1 or best != found.scores.argmin():
        return alphas[best]
    before, after = found.scores[[best - 1, best + 1]] - found.scores[best]
    return alphas[best] * (alphas[best + 1] / alphas[best]) ** (
        (before - after) / (before + after) / 2
    )
