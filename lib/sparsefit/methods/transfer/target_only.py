"""Fits to the target alone: the lasso that transfer has to beat, and the unpenalised terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sparsefit.data.absorption import Newcomers, with_new_levels
from sparsefit.data.effects import Effects
from sparsefit.data.profiled import Profiled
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
    """The penalised coefficients in each fold and last on the whole, and the folds that count."""
    penalty = L1(np.ones(target.schema.n_features))
    *trained, whole = [
        Regression(standardized(rows, settings), penalty, tol)
        for rows in [*(train for train, _ in folds), target]
    ]
    alphas = (whole.alpha_max or 1.0) * STEP ** np.arange(FIRST_STEPS)
    search = _CoarseSearch(whole, alphas)
    pairs = [(fit, fit.design.held_out(test)) for fit, (_, test) in zip(trained, folds)]
    found = search.by_cv(lambda k: pairs[k], len(folds), n_jobs=1)
    coefs = [search.coefs[k, found.path.alphas[choose(found)]] for k in range(len(folds))]
    coefs.append(whole.path(np.array([_vertex(found)])).coefs[0])
    return [coef * ~settings.free for coef in coefs], search.held_out.tame()


def completed(target: Rows, coefs: Floats, settings: Settings) -> tuple[Floats, Floats]:
    """Each row of coefs with its best unpenalised coefficients filled in, and its intercept."""
    used = np.flatnonzero(coefs.any(axis=0))
    if not settings.free.any():
        nothing = np.zeros(len(coefs))
        return coefs, target.intercepts(used, coefs[:, used]) if settings.fit_intercept else nothing
    paths, barred = [], L1(np.full(len(settings.free), np.inf))
    for eta in target.predictors(used, coefs[:, used]):
        rest = {"y": target.y - eta} if target.loss.is_quadratic else {"offset": eta}
        design = standardized(replace(target, **rest), settings)
        paths.append(Regression(design, barred).path(np.ones(1)))
    return coefs + [path.coefs[0] for path in paths], np.array([p.intercepts[0] for p in paths])


def predictions(train: Rows, test: Rows, coefs: Floats, settings: Settings) -> Floats:
    """The test rows' linear predictor under each row of coefs, completed on the training rows."""
    coefs, intercepts = completed(train, coefs, settings)
    used = np.flatnonzero(coefs.any(axis=0))
    eta = test.predictors(used, coefs[:, used]) + intercepts[:, None]
    if absorbed := train.schema.absorbed(settings.free):
        test = with_new_levels(train, test, absorbed)
    if isinstance(test, Newcomers):  # A level that the training rows lack gets its best effect.
        new, own = test.new, test.take(test.new).loss
        if own.is_quadratic:
            eta[:, new] += (
                test.levels.matrix @ Effects(test.levels, own.weights).fit((own.y - eta[:, new]).T)
            ).T
        else:
            eta[:, new] = list(map(Profiled(own, test.levels).predictor, eta[:, new]))
    return eta


def _vertex(found: Scored) -> float:
    """The alpha at which the parabola through the least error and its neighbours is lowest."""
    best, alphas = choose(found), found.path.alphas
    if not 0 < best < len(alphas) - 1 or best != found.scores.argmin():
        return alphas[best]
    before, after = found.scores[[best - 1, best + 1]] - found.scores[best]
    return alphas[best] * (alphas[best + 1] / alphas[best]) ** (
        (before - after) / (before + after) / 2
    )
