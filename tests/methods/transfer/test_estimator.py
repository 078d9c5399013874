import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, RepeatedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import sparsefit as sf


@parametrize_with_checks(
    [
        sf.TransLasso(frequency_weights=True),
        sf.TransLasso("paper", frequency_weights=True),
        sf.TransLassoClassifier(),
    ],
    expected_failed_checks=lambda _: {"check_supervised_y_2d": "one column is fine, so no warning"},
)
def test_scikit_learn(estimator, check):
    check(estimator)


def test_model_selection_splits_only_the_target(small):
    problem = small(n_informative=4, n_source=300, n_target=60, flip_first=False)
    X, y = problem.X, problem.y > 0
    params = {"sources": [(X, y > 0) for X, y in problem.sources]}
    model = sf.TransLassoClassifier()
    helped = cross_val_score(model, X, y, cv=3, scoring="roc_auc", params=params)
    assert helped.mean() > cross_val_score(model, X, y, cv=3, scoring="roc_auc").mean()
    search = GridSearchCV(model, {"method": ["auto", "paper"]}, cv=2).fit(X, y, **params)
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


@pytest.mark.parametrize("labels", [(1, 2), (-1, 1), (False, True), ("no", "yes"), ("well", "ill")])
def test_the_spelling_of_labels_does_not_matter(small, labels):
    problem = small(family="binomial", n_source=300)
    studies = [(problem.X, problem.y), *problem.sources, (problem.X, np.ones(50))]
    expected = sf.TransLasso(family="binomial").fit(*studies[0], sources=studies[1:])
    target, *sources = [(X, np.array(labels)[y.astype(int)]) for X, y in studies]
    model = sf.TransLassoClassifier().fit(*target, sources=sources)
    column = model.classes_.tolist().index(labels[1])
    assert_allclose(
        model.predict_proba(problem.X)[:, column], expected.predict(problem.X), atol=1e-4
    )
    assert model.sources_.loc[4, "weight"] == 0


def test_separable_classes_give_finite_coefficients(small):
    problem = small()
    sources = [(X, X[:, 0] > 0) for X, _ in problem.sources]
    model = sf.TransLassoClassifier().fit(problem.X, problem.X[:, 0] > 0, sources=sources)
    assert np.isfinite(model.coef_).all()
    assert model.score(*sources[0]) > 0.95


@pytest.mark.filterwarnings("error")
def test_a_target_with_one_case_or_no_counts(small):
    problem = small(family="binomial")
    X, sources = problem.X, problem.sources
    model = sf.TransLassoClassifier().fit(X, np.arange(50) == 3, sources=sources)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(1 / 50)
    assert not sf.TransLasso(family="poisson").fit(X, np.zeros(50), sources=sources).coef_.any()


def test_poisson_offsets_account_for_exposure():
    rng = np.random.default_rng(0)

    def study(n, level):
        X = rng.normal(size=(n, 10))
        offset = 2 + X[:, 1]  # Mistaken for an effect of column 1, if it is ignored.
        return X, rng.poisson(np.exp(level + 0.5 * X[:, 0] + offset)), {"offset": offset}

    X, y, extras = study(60, -1)
    model = sf.TransLasso(family="poisson").fit(X, y, sources=[study(500, 1)], **extras)
    assert_allclose(model.coef_, 0.5 * np.eye(10)[0], atol=0.05)
    assert model.predict(X, **extras).sum() == pytest.approx(y.sum())
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)


def test_degenerate_studies(small, variant):
    problem = small()
    X, y, (X1, y1) = problem.X, problem.y, problem.sources[0]
    sources = {"a": (X1, y1), "b": (X1[:1], y1[:1]), "c": (X1[:2], y1[:2]), "d": (0 * X1, y1)}
    model = sf.TransLasso(**variant)
    for rows in (2, 3, 50):
        assert np.isfinite(model.fit(X[:rows], y[:rows], sources=sources).predict(X)).all()
    assert_allclose(model.fit(X, np.full(50, 0.1), sources=sources).predict(X1), 0.1)
    narrow = {name: (X[:, 1:2], y) for name, (X, y) in sources.items()}
    assert model.fit(X[:, 1:2], y + 3 * X[:, 1], sources=narrow).coef_[0] > 2


def test_repeated_splits_do_not_count_a_row_twice(small):
    problem = small()
    splits = list(RepeatedKFold(n_splits=3, n_repeats=1, random_state=0).split(problem.X))
    once, twice = (
        sf.TransLasso(cv=cv).fit(problem.X, problem.y, sources=problem.sources).coef_
        for cv in (splits, 2 * splits)
    )
    assert_allclose(twice, once, atol=1e-8)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "Paper"}, "'auto', 'paper'"),
        ({"family": "logit"}, "'binomial'"),
        ({"contrast": "l0"}, "needs informative"),
        ({"informative": [4]}, r"lists 4, but the sources are \[0, 1, 2, 3\]"),
        ({"informative": [True]}, "marks 1 sources, of 4"),
        ({"cv": 1}, "at least 2"),
    ],
)
def test_bad_options(small, options, message):
    problem = small()
    with pytest.raises(ValueError, match=message):
        sf.TransLasso(**options).fit(problem.X, problem.y, sources=problem.sources)


def test_the_table_and_the_plot_name_the_sources_literally(small):
    problem, names = small(n_source=300), ["$a_$", "<b>", "_c", ("d", 1)]
    model = sf.TransLasso().fit(problem.X, problem.y, sources=dict(zip(names, problem.sources)))
    table = model.sources_
    assert list(table.index) == names
    assert set(table["rank"].iloc[:2]) == {1, 2}
    assert model.cv_results_["weight"].drop("final").sum() == pytest.approx(1)

    ax = model.plot_sources(Figure().subplots())
    ax.figure.draw_without_rendering()
    ranked = table.sort_values("rank")
    assert_allclose([bar.get_width() for bar in ax.patches], ranked["weight"])
    shown = [label.get_text().replace("\\", "") for label in ax.get_yticklabels()]
    assert shown == [f"{name} ({rank})" for name, rank in ranked["rank"].items()]
    assert f"{model.cv_results_.loc['target only', 'cv_error']:.3g}" in ax.get_title()
