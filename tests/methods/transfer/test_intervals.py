import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from sparsefit import Moments, TransLasso, TransLassoClassifier

BETA = np.r_[np.full(14, 0.5), np.zeros(106)]


def study(rng, n, beta, is_binary=False):
    X = rng.standard_normal((n, len(beta)))
    return X, X @ beta > rng.logistic(size=n) if is_binary else X @ beta + rng.standard_normal(n)


@pytest.mark.parametrize("estimator", [TransLasso, TransLassoClassifier])
def test_sources_that_differ_in_a_coefficient_do_not_move_its_interval(estimator):
    rng, covered, is_binary = np.random.default_rng(0), [], estimator is TransLassoClassifier
    theirs = np.r_[-0.5, BETA[1:-1], 1.0]
    sources = [study(rng, 600, theirs, is_binary)]
    for _ in range(60):
        model = estimator(cv=2).fit(*study(rng, 100, BETA, is_binary), sources=sources)
        table = model.summary(terms=[0, 119])
        covered.append((table["ci_low"] < [0.5, 0]) & (table["ci_high"] > [0.5, 0]))
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize("as_given", [tuple, lambda rows: Moments.from_data(*rows)])
def test_helpful_sources_narrow_the_intervals(as_given):
    rng = np.random.default_rng(1)
    target, source = study(rng, 70, BETA), as_given(study(rng, 800, BETA))
    helped, alone = (
        TransLasso().fit(*target, sources=sources).summary(terms=range(30))["std_err"].median()
        for sources in ([source], None)
    )
    assert helped < 0.8 * alone


def test_a_target_with_rows_to_spare_gets_its_own_least_squares():
    rng = np.random.default_rng(2)
    (X, y), source = study(rng, 100, BETA[:8]), study(rng, 300, -BETA[:8])
    model = TransLasso().fit(X, y, sources=[source])
    table, oracle = model.summary(cov_type="HC3"), sm.OLS(y, sm.add_constant(X, prepend=False))
    assert_allclose(table["std_err"], oracle.fit(cov_type="HC3").bse)
    assert_allclose(table["coef"], [*model.coef_, model.intercept_])
