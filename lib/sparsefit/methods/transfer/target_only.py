"""The cross-validated lasso on the target alone: the fit that transfer has to beat."""

from collections.abc import Sequence

import numpy as np

from sparsefit.methods.transfer.folds import Fold, Target
from sparsefit.methods.transfer.pool import Pool
from sparsefit.methods.transfer.steps import solve
from sparsefit.solver import L1, Solver
from sparsefit.solver.arrays import Floats

#: The ratio of one alpha to the last. Held-out error is too flat for a finer grid to lower it.
STEP = 0.8

#: The search stops this many steps past the least error, once the model is large enough (a
#: quarter as many features as rows) for the rise to be overfitting and not a plateau.
PATIENCE = 3

_STEPS_AT_ONCE = 5


def tuned_lasso(target: Target, whole: Pool, folds: Sequence[Fold]) -> list[Floats]:
    """The coefficients in each fold, and last on the whole target, at the best alpha."""
    n, p = whole.n[0], target.data.n_features
    solvers = [_solver(study) for study in [*(fold.study for fold in folds), whole]]
    largest = np.abs(solvers[-1].design.xy).max()
    if largest == 0:
        return [np.zeros(p)] * len(solvers)
    # As deep as Lasso searches before it extends its grid, and as far again if that is not enough.
    deep = int(np.ceil(np.log(1e-4 if n > p else 1e-2) / np.log(STEP)))
    alphas = largest * STEP ** np.arange(2 * deep)
    least, best, fits = np.inf, 0, []
    for start in range(0, len(alphas), _STEPS_AT_ONCE):
        batch = alphas[start : start + _STEPS_AT_ONCE]
        paths = [solve(solver, batch) for solver in solvers[:-1]]
        predictions = np.vstack([target.predict(*pair) for pair in zip(folds, paths)])
        errors = target.error(folds, predictions)
        if errors.min() < least:
            least, best = errors.min(), start + int(errors.argmin())
            fits = [path[best - start] for path in paths]
        end = start + len(batch) - 1
        overfitting = end >= deep or np.count_nonzero(paths[0][-1]) > n / 4
        if overfitting and end - best >= PATIENCE:
            break
    return [*fits, solve(solvers[-1], alphas[best : best + 1])[0]]


def _solver(study: Pool) -> Solver:
    return Solver(study.design(study.scale), L1(np.ones(len(study.scale))), study.settings.tol)
