"""Seeded problems: a response for awkward columns, and a draw of every setting."""

from dataclasses import replace

import numpy as np
from scipy.special import expit
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

from .case import CHOICES, Case
from .columns import draw_columns

METHODS = ["Lasso"] * 3 + ["Slope"] * 2 + ["AdaptiveLasso", "lasso_path", "slope_path"]
FAMILIES = ["gaussian", "gaussian", "binomial", "poisson"]
RESPONSES = ["noisy"] * 6 + ["noise", "exact", "constant", "difference"]
SPLITTERS = [5, 5, 3, KFold(3), KFold(4, shuffle=True, random_state=0), TimeSeriesSplit(3)]
SPLITTERS += [ShuffleSplit(3, test_size=0.3, random_state=0), GroupKFold(3)]


def pick(rng, options):
    return options[rng.integers(len(options))]


def standardized(values):
    spread = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    return (values - values.mean(axis=0)) / spread


def draw_signal(rng, X, kind):
    if kind == "difference" and X.shape[1] > 1:
        # The closest neighbours, which are a start and an end if the table has them.
        steps = np.diff(X, axis=1)
        closeness = steps.std(axis=0) / (1e-300 + X[:, 1:].std(axis=0) + X[:, :-1].std(axis=0))
        return 2 * standardized(steps[:, np.argmin(np.where(closeness > 1e-9, closeness, 9))])
    active = rng.permutation(X.shape[1])[:3]
    return standardized(X[:, active]) @ rng.normal(size=len(active)) * (kind != "noise")


def draw_response(rng, X, family, kind):
    n, signal = len(X), draw_signal(rng, X, kind)
    if family == "binomial":
        y = signal > 0 if kind == "exact" else rng.random(n) < expit(1.5 * signal)
        if min(y.sum(), n - y.sum()) < 6:
            y[rng.permutation(n)[:12]] = np.arange(12) % 2
        return y * 1.0
    if kind == "constant":
        return np.full(n, pick(rng, [0.0, 3.0] if family == "poisson" else [0.0, 0.1, 2020.0]))
    if family == "poisson":
        return rng.poisson(np.exp(pick(rng, [-1, 1, 4]) + 0.5 * signal.clip(-5, 5))) * 1.0
    if kind == "exact":
        return X[:, rng.permutation(X.shape[1])[:3]].sum(axis=1)
    y = pick(rng, [0, 5, 10_000]) + signal + pick(rng, [0.1, 1]) * rng.normal(size=n)
    return y.round() if rng.random() < 0.25 else y


def draw_wider_response(rng, X, family, kind):
    """Classes that may be tiny, times that may tie, or proportions."""
    n, noise = len(X), kind != "exact"
    if family == "multinomial":
        signals = np.array([draw_signal(rng, X, kind) for _ in range(rng.integers(3, 6))])
        y = (1.5 * signals + noise * rng.gumbel(size=signals.shape)).argmax(axis=0)
        y[rng.permutation(n)[:8]] = [0, 0, 1, 1, 2, 2, *pick(rng, [(0, 1), (0, 9), (9, 9)])]
        return 1.0 * np.unique(y, return_inverse=True)[1]
    signal = draw_signal(rng, X, kind).clip(-5, 5)
    if family == "binomial":
        y = rng.binomial(trials := rng.integers(1, 6, n), expit(1.5 * signal)) / trials
        y[rng.integers(n)] = 0.5
        return y
    death = np.exp(-signal) * rng.exponential(size=n) ** noise
    end = np.where(rng.permutation(n) < 6, np.inf, rng.exponential(pick(rng, [0.3, 3, 1e9]), n))
    return np.c_[np.minimum(death, end).round(pick(rng, [0, 1, 6])), death < end]


def draw_weights(rng, n):
    return pick(rng, [None, None, None, rng.integers(1, 5, n) * 1.0, rng.lognormal(size=n)])


def draw_rule(rng, case):
    if case.is_transfer:
        return "cv"
    number = float(
        pick(rng, [0, 0.003, 0.03, 0.3])
        * (case.y.std() if np.ptp(case.y) and case.family not in CHOICES else 1)
    )
    rules = [number, number, "cv", "cv", "cv", "bic", "aic", "ebic"]
    rules += ["noise"] * (case.family == "gaussian" and case.l1_ratio == 1)
    return number if case.is_path else pick(rng, rules)


def with_splitter(rng, case):
    cv = pick(rng, SPLITTERS)
    grouped = isinstance(cv, GroupKFold) or (isinstance(cv, int) and rng.random() < 0.2)
    split = replace(case, cv=cv, groups=rng.permutation(len(case.y)) % 9 if grouped else None)
    # A training fold with one class or no counts has no fit to agree on.
    trivial = any(np.ptp(case.y[train], axis=0).min() == 0 for train, _ in split.folds() or [])
    return case if trivial and case.family != "gaussian" else split


def with_settings(rng, case):
    n, p = case.X.shape
    if case.method in ("Lasso", "lasso_path"):
        case = replace(case, l1_ratio=pick(rng, [1, 1, 1, 1, 0.9, 0.5, 0.01, 0]))
    case = replace(
        case,
        rule=draw_rule(rng, case),
        weights=draw_weights(rng, n),
        offset=rng.normal(0, 0.4, (n, case.width)).squeeze() if rng.random() < 0.2 else None,
        fit_intercept=bool(rng.random() < 0.85 or not case.y.any() or case.family == "cox"),
        standardize=bool(rng.random() < 0.85),
    )
    if not case.is_transfer:
        count = min(p - 1, pick(rng, [0, 0, 0, 1, 3]))
        free = tuple(sorted(rng.permutation(p)[:count].tolist()))
        case = replace(case, unpenalized=free, refit=not case.is_path and rng.random() < 0.2)
    return with_splitter(rng, case) if case.rule == "cv" else case


def split_studies(rng, case, count):
    """Deal the rows out to a target and its sources."""
    order = np.argsort(case.y, kind="stable")  # so that each study has both classes
    target, *others = (np.sort(order[k :: count + 1]) for k in range(count + 1))
    sources = [Case(case.X[i], case.y[i], weights=draw_weights(rng, len(i))) for i in others]
    return replace(case, X=case.X[target], y=case.y[target], sources=tuple(sources))


def random_case(seed):
    rng = np.random.default_rng(seed)
    method = pick(rng, [*METHODS, "TransLasso"])
    family = "gaussian" if method == "AdaptiveLasso" else pick(rng, FAMILIES)
    n, kind = pick(rng, [24, 32, 64, 100, 250]), pick(rng, RESPONSES)
    sources = pick(rng, [0, 1, 2]) if method == "TransLasso" else 0
    if is_wider := method not in ("AdaptiveLasso", "TransLasso") and rng.random() < 0.3:
        family, n = pick(rng, [*CHOICES, *CHOICES, "binomial"]), min(n, 64)
    X, names = draw_columns(rng, n * (1 + sources), wide=n < 40 and rng.random() < 0.25)
    note = f"{kind} y on {', '.join(names)}"
    y = (draw_wider_response if is_wider else draw_response)(rng, X, family, kind)
    case = Case(X, y, method, family, note=note)
    return with_settings(rng, split_studies(rng, case, sources) if sources else case)
