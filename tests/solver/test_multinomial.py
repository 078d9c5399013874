"""Any number of classes."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import log_softmax
from sklearn.model_selection import KFold, LeaveOneOut

import sparsefit as sf
from tests.oracles import PATHS, sequence, simulate

CLASSIFIERS = [sf.LassoClassifier, sf.SlopeClassifier]


def classes(n=60, p=6, K=4, **options):
    X, rng = simulate(n, p, **options)[0], np.random.default_rng(1)
    y = (X[:, :3] @ rng.normal(size=(3, K)) + rng.gumbel(size=(n, K))).argmax(axis=1)
    y[:K] = range(K)
    return X, y


@pytest.mark.parametrize("shape", [(60, 6, 4), (20, 30, 3)])
@pytest.mark.parametrize("penalty", [*PATHS, "net", "ridge"])
def test_against_cvxpy(penalty, shape):
    (n, p, K), rng = shape, np.random.default_rng(2)
    X, y = classes(*shape, density=0.7)
    w, offset = rng.dirichlet(np.full(n, 5)), 0.3 * rng.normal(size=(n, K))
    scale, ratio = np.sqrt(w @ (X - w @ X) ** 2), {"net": 0.5, "ridge": 0.0}.get(penalty, 1.0)
    B, level, lam = cp.Variable((K, p)), cp.Variable((1, K)), sequence(penalty, K * (p - 1))
    b, eta = cp.vec(B[:, 1:], "C"), X / scale @ B.T + level + offset
    size = cp.dotsort(cp.abs(b), lam) if penalty == "slope" else ratio * cp.norm1(b)
    size += (1 - ratio) * cp.sum_squares(b) / 2
    objective = w @ (cp.log_sum_exp(eta, axis=1) - eta[np.arange(n), y]) + 0.03 * size
    least = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
    options = {"sample_weight": w, "offset": offset, "unpenalized": [0], "alphas": [0.03]}
    options |= {} if penalty in PATHS else {"l1_ratio": ratio}
    for stored, tol in (X, 1e-9), (sparse.csr_array(X), 1e-9), (X, 1e-2):
        solve = PATHS.get(penalty, sf.lasso_path)
        path = solve(stored, y, family="multinomial", tol=tol, **options)
        B.value, level.value = path.coefs[0] * scale, path.intercepts
        assert -1e-6 < objective.value - least <= path.gaps[0] + 1e-7 < tol * least + 2e-7


def test_no_penalty_is_maximum_likelihood():
    X, y = classes(200, 3)
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=0).params.T
    for model in sf.LassoClassifier(0), sf.SlopeClassifier(1e-3, refit=True):
        found = np.c_[model.fit(X, y).intercept_, model.coef_]
        assert_allclose(found[1:] - found[0], expected, atol=1e-6)
        assert_allclose(found.sum(axis=0), 0, atol=1e-10)


def test_two_classes_are_the_binomial_model():
    X, y = simulate(50, 5, "binomial")
    two, one = (
        sf.lasso_path(X, y, family=f, alphas=[0.1, 0.01], tol=1e-12)
        for f in ("multinomial", "binomial")
    )
    assert_allclose(two.coefs, np.stack([-one.coefs / 2, one.coefs / 2], axis=1), atol=1e-5)
    assert_allclose(two.predict(X)[:, 1], one.predict(X), atol=1e-5)
    assert two.degrees_of_freedom.tolist() == one.degrees_of_freedom.tolist()


def test_separation_gives_firths_fit():
    # In a saturated model, that adds a half to every cell.
    table = np.array([[5, 0, 2], [1, 4, 0]])
    x, y = np.indices(table.shape).reshape(2, -1).repeat(table.ravel(), axis=1)
    found = sf.LassoClassifier(0).fit(x[:, None], y).predict_proba([[0], [1]])
    assert_allclose(found, (table + 0.5) / (table + 0.5).sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("estimator", CLASSIFIERS)
def test_spelling_order_and_storage_change_nothing(estimator):
    X, rng = simulate(48, 5)[0], np.random.default_rng(0)
    X, y = np.c_[X, -X[:, 0]], np.argsort(np.argsort(X[:, 0] + rng.normal(size=48))) // 12
    model, rows = estimator(tol=1e-10).fit(X, y), rng.permutation(48)
    respelt = np.array(list("cadb"))[y]
    other = estimator(tol=1e-10).fit(sparse.csr_array(X[rows, ::-1]), respelt[rows])
    assert other.alpha_ == pytest.approx(model.alpha_)
    assert_allclose(other.coef_[[2, 0, 3, 1], ::-1], model.coef_, atol=1e-4)
    assert_allclose(model.coef_[:, 0], -model.coef_[:, 5])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("distance", [8, 1000])
def test_a_separated_class_may_come_first_or_last(distance):
    """The first class anchors the intercepts, and here it has almost no curvature."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((120, 4)), rng.integers(1, 4, 120)
    X[:20, 0], y[:20] = X[:20, 0] + distance, 0
    options = {"family": "multinomial", "alphas": np.geomspace(0.1, 1e-10, 19)}
    first, last = sf.lasso_path(X, y, **options), sf.lasso_path(X, 3 - y, **options)
    assert_allclose(first.deviances, last.deviances, rtol=1e-6)


@pytest.mark.parametrize("cv", [5, KFold(3), LeaveOneOut()], ids=str)
def test_tiny_classes(cv):
    X, y = classes(24, 4, 3)
    y[-3:] = 3, 3, 4
    model = sf.LassoClassifier(cv=cv, alphas=[0.3, 0.1, 0.03]).fit(X, y)
    assert np.isfinite(model.cv_results_["mean_error"]).all()
    assert_allclose(model.predict_proba(X).sum(axis=0), np.bincount(y), rtol=1e-2)


def test_the_default_search_ends_once_the_classes_are_separated():
    y = np.arange(60) % 3
    X = np.eye(3)[y] + 0.05 * np.random.default_rng(0).normal(size=(60, 3))
    left = sf.LassoClassifier().fit(X, y).path_.deviances
    assert left[-1] < 1e-3 * left[0] <= left[-2]


def test_held_out_error_is_the_deviance():
    X, y = classes(90)
    splits, errors = list(KFold(3).split(X)), []
    for train, test in splits:
        scores = sf.LassoClassifier(0.05).fit(X[train], y[train]).decision_function(X[test])
        errors.append(-2 * log_softmax(scores, axis=1)[np.arange(30), y[test]].mean())
    found = sf.LassoClassifier(cv=splits, alphas=[0.05]).fit(X, y).cv_results_["mean_error"]
    assert found == pytest.approx(np.mean(errors), rel=1e-3)


@pytest.mark.parametrize("model", [*CLASSIFIERS, lambda a: sf.LassoClassifier(a, l1_ratio=0.5)])
def test_a_criterion_finds_the_signals(model):
    X, y = classes(400, 12, 3)
    sizes = np.abs(model("bic").fit(X, y).coef_ * X.std(axis=0)).sum(axis=0)
    assert sizes[:3].sum() > 5 * sizes[3:].sum()


def test_results_name_the_classes():
    X, y = classes(100)
    X, y = pd.DataFrame(X).add_prefix("v"), np.array(list("abcd"))[y]
    model = sf.SlopeClassifier(0.001, max_features=3).fit(X, y)
    assert 1 < model.coef_.any(axis=0).sum() <= 3 < np.count_nonzero(model.coef_)
    label, feature = model.clusters_[0][0]
    largest = (model.coefficients().abs().T * X.std(ddof=0)).stack().idxmax()
    assert (label, feature) == largest
    assert model.path_.to_frame()[largest].iloc[-1] == model.coefficients().loc[feature, label]
    assert f"{feature} ({label})" in [t.get_text() for t in model.plot_path().get_legend().texts]
    assert len(model.plot_clusters().get_xticks()) == np.count_nonzero(model.coef_)
    assert_allclose(model.path_.predict(X)[..., -1], model.predict_proba(X))


@pytest.mark.parametrize(
    "model, y, options, cause",
    [
        (sf.LassoClassifier(), np.arange(60), {}, "identifier"),
        (sf.LassoClassifier(), np.arange(60) % 4 / 4, {}, "continuous"),
        (sf.LassoClassifier(), np.arange(60) % 3, {"offset": np.ones(60)}, "each of the 3 classes"),
        (sf.AdaptiveLassoClassifier(), np.arange(60) % 3, {}, "use LassoClassifier"),
        (sf.AdaptiveLasso(family="multinomial"), np.arange(60) % 3, {}, "family must be"),
    ],
)
def test_errors(model, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        model.fit(simulate()[0], y, **options)
