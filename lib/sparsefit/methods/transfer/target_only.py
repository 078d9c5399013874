"""The cross-validated lasso on the target alone: the fit that transfer has to beat."""

from collections.abc import Sequence

import numpy as np

from sparsefit.methods.transfer.folds import Fold, Target
from sparsefit.methods.transfer.pool import Pool
from sparsefit.methods.transfer.steps import solve
from sparsefit.solver import L1, Solver
from sparsefit.solver.arrays import Floats

#: The ratio of one alpha to the last. Held-out error is so smooth that a parabola through three
#: such points finds its minimum as well as a fine grid does.
STEP = 0.75

#: The search stops this many steps past the least error, once the model is large enough (a
#: quarter as many features as rows) for the rise to be overfitting and not a plateau.
PATIENCE = 2

_FIRST_STEPS = 6


def tuned_lasso(target: Target, whole: Pool, folds: Sequence[Fold]) -> list[Floats]:
    """The coefficients in each fold, and last on the whole target, at the best alpha."""
    n, p = whole.n[0], target.data.n_features
    *solvers, final = [_solver(study) for study in [*(fold.study for fold in folds), whole]]
    largest = np.abs(final.design.xy).max()
    if largest == 0:
        return [np.zeros(p)] * (len(folds) + 1)
    # As deep as Lasso searches at first, and two decades more while the error keeps falling.
    decade = round(np.log(0.1) / np.log(STEP))
    deep = decade * (4 if n > p else 2)
    errors, steps = np.empty(0), _FIRST_STEPS
    while steps > 0 and len(errors) < deep + 2 * decade:
        done = len(errors)
        paths = [solve(s, largest * STEP ** np.arange(done, done + steps)) for s in solvers]
        predictions = np.vstack([target.predict(*pair) for pair in zip(folds, paths)])
        errors = np.append(errors, target.error(folds, predictions))
        if (best := int(errors.argmin())) >= done:
            fits = [path[best - done] for path in paths]
        is_large = len(errors) > deep or np.count_nonzero(paths[0][-1]) > n / 4
        steps = best + PATIENCE + 1 - len(errors) if is_large else _FIRST_STEPS // 2
    return [*fits, solve(final, np.array([largest * STEP ** _vertex(errors, best)]))[0]]


def _solver(study: Pool) -> Solver:
    return Solver(study.design(study.scale), L1(np.ones(len(study.scale))), study.settings.tol)


def _vertex(errors: Floats, best: int) -> float:
    """Where the parabola through the least error and its neighbours is lowest."""
    if not 0 < best < len(errors) - 1:
        return best
    before, after = errors[[best - 1, best + 1]] - errors[best]
    return best + 0.5 * (before - after) / (before + after)
