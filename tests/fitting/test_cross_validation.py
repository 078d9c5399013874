"""Cross-validation equals a loop of separate fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit, TimeSeriesSplit

import sparsefit as sf
from sparsefit.data.rows import read_groups, read_rows
from sparsefit.fitting.folds import make_splits
from tests.oracles import FAMILIES, deviances, simulate

ALPHAS = [0.3, 0.1, 0.03, 0.01]
GROUPS = np.arange(60) // 5


def errors_by_hand(estimator, family, X, y, splits):
    errors = np.empty((len(splits), len(ALPHAS)))
    for k, (train, test) in enumerate(splits):
        for i, alpha in enumerate(ALPHAS):
            fit = estimator(alpha, family=family, tol=1e-9).fit(X[train], y[train])
            errors[k, i] = deviances(family, y[test], X[test] @ fit.coef_ + fit.intercept_).mean()
    return errors


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(2), ShuffleSplit(3, random_state=0)])
@pytest.mark.parametrize("family, p", [*zip(FAMILIES, (8, 8, 8)), ("gaussian", 140)])
@pytest.mark.parametrize("estimator", [sf.Lasso, sf.Slope])
def test_equals_a_manual_loop(estimator, family, p, cv):
    X, y = simulate(60, p, family)
    X[:20, 0] *= 2  # Standardising once, outside the folds, would give other errors.
    errors = errors_by_hand(estimator, family, X, y, list(cv.split(X)))
    model = estimator(alphas=ALPHAS[::-1], cv=cv, family=family, tol=1e-9).fit(X, y)
    spread = errors.std(axis=0, ddof=1) / np.sqrt(len(errors))
    assert_allclose(model.cv_results_["mean_error"], errors.mean(axis=0), rtol=1e-4)
    assert_allclose(model.cv_results_["std_error"], spread, rtol=1e-3)
    assert model.alpha_ == ALPHAS[errors.mean(axis=0).argmin()]
    assert_allclose(model.coef_, estimator(model.alpha_, family=family).fit(X, y).coef_, atol=1e-3)


def test_groups_reach_a_splitter():
    X, y = simulate()
    errors = errors_by_hand(sf.Lasso, "gaussian", X, y, list(GroupKFold(3).split(X, y, GROUPS)))
    model = sf.Lasso(alphas=ALPHAS, cv=GroupKFold(3)).fit(X, y, groups=GROUPS)
    assert_allclose(model.cv_results_["mean_error"], errors.mean(axis=0))


def test_a_splitter_sees_the_labels_of_the_groups_as_given():
    X, y = simulate()
    labels = np.random.default_rng(0).permutation(12)[GROUPS]
    expected = sf.Lasso(cv=list(GroupKFold(3).split(X, y, labels))).fit(X, y).cv_results_
    np.testing.assert_equal(
        sf.Lasso(cv=GroupKFold(3)).fit(X, y, groups=labels).cv_results_, expected
    )


def test_an_integer_keeps_groups_whole_whatever_their_spelling():
    data = read_rows(*simulate())
    _, splits = make_splits(data, 4, GROUPS, 0)
    assert all(not set(GROUPS[train]) & set(GROUPS[test]) for train, test in splits)
    np.testing.assert_equal(
        make_splits(data, 4, read_groups([f"site {-g}" for g in GROUPS], None, 60), 0)[1], splits
    )


def test_an_integer_stratifies_classes():
    data = read_rows(simulate()[0], np.arange(60) < 10, family="binomial")
    assert [data.y[test].sum() for _, test in make_splits(data, 5, None, 0)[1]] == [2] * 5


def test_one_standard_error_rule():
    X, y = simulate()
    least, simple = sf.Lasso().fit(X, y), sf.Lasso(cv_rule="1se").fit(X, y)
    alphas, mean, spread = least.cv_results_.values()
    assert simple.alpha_ == alphas[mean <= mean.min() + spread[mean.argmin()]].max() > least.alpha_
