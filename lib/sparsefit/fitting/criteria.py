"""Choosing alpha without held-out data: information criteria and the noise level."""

import math

import numpy as np

from sparsefit.data.rows import Rows
from sparsefit.data.standardized import Standardized
from sparsefit.fitting.path import Path
from sparsefit.solver.arrays import Floats
from sparsefit.solver.losses import Cox, Proportions
from sparsefit.solver.penalties import Penalty

CRITERIA = ("bic", "ebic", "aic")

# Chen and Chen's middle value. At 1, the lasso's shrinkage makes EBIC drop clear signals sooner.
EBIC_GAMMA = 0.5

# The "noise" rule's share of the universal threshold sqrt(2 log p / n). At 1, shrinkage inflates
# sigma and hides signals; at 0.5, overfitting nearly halves it. Here the two roughly cancel.
NOISE_SHARE = 2 / 3

# A fit that only screens features for a second stage gives up a little of that for fewer of them.
SCREENING_SHARE = 0.7

# Clustering can lower the price of unrelated columns to this share, and no further.
CLUSTERED = 0.75


def has_free_scale(design: Standardized) -> bool:
    """Whether the noise has a size to estimate: Gaussian data, or proportions of unknown totals."""
    family = (source := design.source).response.family
    is_share = family is Proportions and isinstance(source, Rows) and not source.frequencies
    return family.is_quadratic or is_share


def information_criterion(rule: str, path: Path, design: Standardized) -> Floats:
    """Minus twice the log-likelihood, plus a price for each degree of freedom."""
    n = design.n_obs
    if n <= 1:
        raise ValueError(f"alpha={rule!r} needs more than 1 sample.")
    if has_free_scale(design):
        rounding = 1e-13 * design.null_loss or 1e-300
        fit = design.n_within * np.log(np.maximum(path.deviances / n, rounding))
    else:
        fit = path.deviances / (design.dispersion or 1.0)
    if path.response.family is Cox:  # Only events inform (Volinsky and Raftery, 2000).
        assert isinstance(design.source, Rows)
        n = max(design.source.n_events, 2)
    price = 2.0 if rule == "aic" else math.log(n)
    if rule == "ebic":
        price += 2 * EBIC_GAMMA * math.log(max(design.n_penalized * design.n_classes, 1))
    if not path.penalty.has_ridge:
        return fit + price * _charged(path, design)
    # A ridge's size is known only now, so the path could not end at the cap.
    df = _shrunken(path, design)
    return np.where(df <= max(size_cap(design, rule), df[0]), fit + price * df, np.inf)


def _shrunken(path: Path, design: Standardized) -> Floats:
    """The trace of the ridge's hat matrix on the columns in use (Zou and Hastie, 2005).

    A likelihood's curvature is taken to be the empty model's mean one.
    """
    df, support, squares = np.zeros(len(path.alphas)), np.empty(0, np.intp), np.empty(0)
    columns, betas = path.penalized()
    for k, row in enumerate(betas):
        if not np.array_equal(used := columns[row != 0], support):
            support, unit = used, path.penalty.ridge(used) ** -0.5
            squares = design.curvature * design.eigenvalues(used, unit)
        df[k] = np.sum(squares / (squares + path.alphas[k]))
    return df


def _charged(path: Path, design: Standardized) -> Floats:
    """The degrees of freedom, but no less than a share of the independent columns in use.

    Unrelated columns that tie by chance, as discrete data make them, form a few large clusters
    that fit the noise almost for free. A cluster of m columns with mean correlation r is worth
    ``m / (1 + (m - 1) r)`` independent ones.
    """
    df, (columns, betas) = path.degrees_of_freedom * 1.0, path.penalized()
    if len(suspects := (CLUSTERED * (betas != 0).sum(axis=1) > df).nonzero()[0]):
        lengths = design.lengths(columns)
    for k in suspects:
        pattern = path.penalty.pattern(betas[k])
        most = (design.sizes[columns] @ abs(pattern)) ** 2
        independent = most / np.maximum(lengths(pattern), most / np.diff(pattern.indptr))
        df[k] = max(df[k], CLUSTERED * independent.sum())
    return df


def size_cap(design: Standardized, rule: str) -> float:
    """The most degrees of freedom that a rule may spend.

    When the columns can nearly interpolate y, log RSS falls without bound and every criterion
    would choose the largest model. No method recovers many more than n / log p signals.
    """
    n = design.n_spare
    p = int(np.count_nonzero(design.scale))
    if p <= 0.75 * n:
        return math.inf
    return max(n / 2 if rule == "noise" else min(n / 2, 1.5 * n / math.log(max(p, 2))), 0)


def noise_level(design: Standardized, penalty: Penalty, share: float = SCREENING_SHARE) -> float:
    """The ratio of alpha to sigma, at a share of the universal threshold."""
    sizes = design.sizes[(design.sizes > 0) & np.isfinite(penalty.thresholds)]
    if not len(sizes):
        return 1.0
    universal = math.sqrt(2 * math.log(max(len(sizes), 2)) / design.n_obs)
    size = 1.0 if design.settings.standardize else math.sqrt(np.mean(sizes**2))
    return share * universal * size / penalty.typical_threshold()
