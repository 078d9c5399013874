"""A category in `unpenalized` gives the fit of its dummies, without ever forming them."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.base import clone
from statsmodels.discrete.conditional_models import ConditionalLogit

import sparsefit as sf
from sparsefit.data import absorption
from sparsefit.data.effects import Effects, Levels
from sparsefit.inference import sample
from sparsefit.methods.slope.discovery import study

SLOPES, EFFECTS = ["a", "b", "c", "d"], ["firm", "year"]


def panel(n=400, firms=40, years=6, seed=0):
    """Unbalanced, with regressors that depend on both effects."""
    rng = np.random.default_rng(seed)
    firm, year = rng.integers(firms, size=n), rng.integers(years, size=n)
    effect = rng.normal(size=firms)[firm] + rng.normal(size=years)[year]
    X = pd.DataFrame(rng.normal(size=(n, 4)) + effect[:, None] / 2, columns=SLOPES)
    X.insert(1, "firm", pd.Categorical(firm))
    X["year"] = pd.Categorical(2000 + year)
    return X, X["a"] - 0.5 * X["b"] + effect + rng.normal(size=n) * (1 + X["c"].abs()) / 2


def dummies(X, drop_first=False):
    return pd.get_dummies(X, prefix_sep="=", drop_first=drop_first, dtype=float)


def levels_in(table):
    return [name for name in table if "=" in name]


X, Y = panel()
WEIGHTS = np.random.default_rng(1).integers(0, 4, len(X)) + 1.0 * ~X.duplicated("firm").to_numpy()


@pytest.fixture
def swept(monkeypatch):
    """Small tables take the route of large ones, for all but their smallest categories."""
    monkeypatch.setattr(sample, "MOST_VALUES", 10 * len(X))


@pytest.mark.parametrize("shape", ["random", "chain", "islands", "nested", "three"])
def test_effects_are_least_squares_on_the_dummies(shape):
    rng, rows = np.random.default_rng(0), np.arange(1500)
    codes = {
        "random": [rng.integers(30, size=1500), rng.integers(200, size=1500)],
        "chain": [rows // 3, (rows + 1) // 3],  # Too thin for conjugate gradients alone.
        "islands": [rows // 10, rows // 500 * 4 + rng.integers(4, size=1500)],
        "nested": [rows // 100, rows // 10],
        "three": [rng.integers(size, size=1500) for size in (7, 90, 20)],
    }[shape]
    levels = Levels(codes, [int(own.max()) + 2 for own in codes])
    values, root = rng.normal(size=(1500, 2)), rng.uniform(0.3, 3, (1500, 1))
    D = levels.matrix.toarray()
    coef, _, rank, _ = np.linalg.lstsq(D * root, values * root, rcond=1e-9)
    effects = Effects(levels, root[:, 0] ** 2)
    assert_allclose(effects.residuals(values), values - D @ coef, atol=1e-9)
    assert levels.rank == rank
    assert not effects.within(D @ coef + 1e6).any()


@pytest.mark.parametrize("most_compressed", [0, 300])
@pytest.mark.parametrize(
    "model",
    [
        sf.Lasso(0.05),
        sf.Lasso(0.0),
        sf.Lasso(0.1, l1_ratio=0.3, standardize=False),
        sf.Slope(0.05, refit=True),
        sf.AdaptiveLasso(0.01),
    ],
)
def test_the_fit_is_that_of_unpenalised_dummies(model, most_compressed, monkeypatch):
    monkeypatch.setattr(absorption, "MOST_COMPRESSED", most_compressed)
    table = X.assign(size=X["firm"].astype(float) ** 2, copy=-X["a"])
    wide, model = dummies(table), clone(model).set_params(tol=1e-12)
    for free in [], ["d"], ["size"]:
        ours = clone(model).set_params(unpenalized=EFFECTS + free).fit(table, Y, WEIGHTS)
        theirs = clone(model).set_params(unpenalized=levels_in(wide) + free).fit(wide, Y, WEIGHTS)
        assert_allclose(ours.coefficients()[SLOPES], theirs.coefficients()[SLOPES], atol=1e-5)
        assert_allclose(ours.predict(table), theirs.predict(wide), atol=1e-5)
        assert ours.coefficients()["size"] == 0


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_an_unseen_level_gets_the_average_effect(fit_intercept):
    model = sf.Lasso(0.05, unpenalized=EFFECTS, fit_intercept=fit_intercept)
    rows = clone(model).fit(X, Y, WEIGHTS)
    moments = model.fit_moments(sf.Moments.from_data(X, Y, WEIGHTS))
    assert_allclose(moments.coef_, rows.coef_, atol=1e-6)
    for fit in rows, moments:
        unseen = fit.predict(X.assign(firm="new"))
        assert_allclose(WEIGHTS @ unseen, WEIGHTS @ Y)
        assert_allclose(WEIGHTS @ fit.predict(X), WEIGHTS @ Y)


def test_folds_of_unseen_levels_judge_by_differences_within_them():
    model = sf.Lasso(unpenalized=EFFECTS)
    splits = [
        (np.flatnonzero(~held), np.flatnonzero(held))
        for held in (X["firm"].cat.codes.to_numpy() % 4 == k for k in range(4))
    ]
    model.set_params(cv=splits)
    plain, shifted = (clone(model).fit(X, Y + k * X["firm"].cat.codes ** 2.0) for k in (0, 1))
    assert_allclose(shifted.cv_results_["mean_error"], plain.cv_results_["mean_error"], rtol=1e-6)


def test_criteria_and_the_noise_level_count_only_the_rows_that_effects_leave():
    rng = np.random.default_rng(0)
    pairs = pd.DataFrame(rng.normal(size=(4000, 100))).add_prefix("x")
    pairs["pair"] = pd.Categorical(np.arange(4000) // 2)
    y = pairs["x0"] + rng.normal(size=2000).repeat(2) + rng.normal(size=4000)
    assert np.count_nonzero(sf.AdaptiveLasso(unpenalized="pair").fit(pairs, y).coef_[:100]) <= 2
    assert_allclose(sf.Lasso("noise", unpenalized="pair").fit(pairs, y).sigma_, 1, atol=0.05)


@pytest.mark.parametrize("most_values", [0, 4000, 3e6])
def test_two_way_effects_match_the_within_estimator_and_its_clustered_errors(
    most_values, monkeypatch
):
    monkeypatch.setattr(sample, "MOST_VALUES", most_values)
    table = dummies(X.drop(columns="firm"), drop_first=True).assign(y=Y)
    within = table - table.groupby(X["firm"]).transform("mean") + table.mean()  # As xtreg has it.
    regression = sm.OLS(within.pop("y"), sm.add_constant(within))
    model = sf.AdaptiveLasso(unpenalized=EFFECTS).fit(X, Y)
    for groups in X["firm"].cat.codes, X["firm"].cat.codes // 4:
        theirs = regression.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
        ours = model.summary(cov_type="CR1", groups=groups)
        assert ours.index.tolist() == SLOPES and ours.attrs["absorbed"] == {"firm": 40, "year": 6}
        assert_allclose(ours["estimate"], theirs.params[SLOPES])
        assert_allclose(ours[["ci_low", "ci_high"]], theirs.conf_int().loc[SLOPES])


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize(
    ("options", "rtol"),
    [
        *(({"cov_type": name}, 1e-7) for name in ("robust", "classical", "HC2", "HC3", "HAC")),
        ({"groups": X["firm"]}, 1e-7),
        ({"groups": X["firm"].cat.codes // 4}, 1e-7),
        ({"groups": X["firm"].cat.codes // 4, "cov_type": "cluster"}, 1e-7),
        ({"groups": np.arange(len(X)) % 25}, 0.01),  # Another root of I - H, as unbiased.
        ({"groups": X["year"]}, 0.05),
        ({"method": "paper"}, 1e-5),
    ],
)
def test_every_variance_is_that_of_the_dummies(options, rtol, weights, swept):
    wide = dummies(X)
    ours = sf.AdaptiveLasso(0.01, unpenalized=EFFECTS).fit(X, Y, weights)
    theirs = sf.AdaptiveLasso(0.01, unpenalized=levels_in(wide)).fit(wide, Y, weights)
    widths = [fit.summary(**options).eval("ci_high - ci_low")[SLOPES] for fit in (ours, theirs)]
    assert_allclose(*widths, rtol=rtol)
    if "method" not in options:
        tests = [fit.wald_test(["c", "d"], **options) for fit in (ours, theirs)]
        assert_allclose(*tests, rtol=5 * rtol)


def test_two_large_categories_have_nearly_the_errors_of_their_dummies(monkeypatch):
    table, y = panel(n=900, firms=300, years=100)
    model, errors = sf.AdaptiveLasso(0.1, unpenalized=EFFECTS).fit(table, y), []
    for most_values in 0, 3e6:
        monkeypatch.setattr(sample, "MOST_VALUES", most_values)
        errors.append(
            [model.summary(groups=table.get(name))["std_err"] for name in [None, *EFFECTS]]
        )
    assert_allclose(*errors, rtol=0.015)


def test_double_selection_works_within_the_effects(swept):
    noise = pd.DataFrame(np.random.default_rng(5).normal(size=(len(X), 400))).add_prefix("z")
    table = X.join(noise).assign(size=X["firm"].astype(float))
    model = sf.AdaptiveLasso(unpenalized=EFFECTS).fit(table, Y)
    rows = model.summary(terms=["a", "b", "size"], controls=True)
    assert rows.attrs["method"] == "high_dimensional" and "b" in rows.loc["a", "controls"]
    assert (abs(rows["estimate"] - [1, -0.5, 0]) < 2.5 * rows["std_err"])[:2].all()
    assert rows.loc["size", "method"] == "not identified"


def test_effects_that_are_asked_for_get_intervals(swept):
    model = sf.AdaptiveLasso(unpenalized=EFFECTS).fit(X, Y)
    wide = sm.add_constant(dummies(X, drop_first=True))
    whole, short = (sm.OLS(Y, table).fit() for table in (wide, wide.filter(regex="^(?!firm)")))
    test = model.wald_test("firm", cov_type="classical")
    assert_allclose(test[["statistic", "p_value", "df_num"]], whole.compare_f_test(short))
    assert model.summary(terms="year")["std_err"].notna().tolist() == [True] * 6
    assert len(model.plot_intervals().get_yticks()) == 4
    with pytest.raises(ValueError, match="serial-robust.* groups"):
        model.summary(cov_type="serial-robust")


def outcomes(family):
    rng, eta = np.random.default_rng(2), (Y - Y.mean()) / 2
    if family == "poisson":
        return rng.poisson(np.exp(eta - 1.5)) * 1.0
    return 1.0 * (eta > rng.logistic(size=len(Y)))


def varied(y, family):
    """The rows of the firms whose effects are finite."""
    means = pd.Series(y).groupby(X["firm"]).transform("mean").to_numpy()
    return (means > 0) & ((means < 1) | (family == "poisson"))


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize(
    "model", [sf.Lasso(0.02), sf.Slope(0.01, refit=True), sf.AdaptiveLasso(0.01)]
)
def test_a_likelihood_absorbs_them_too(model, family, monkeypatch):
    y, model = outcomes(family), clone(model).set_params(family=family, tol=1e-10)
    table, y, w = (v[varied(y, family)] for v in (X, y, WEIGHTS + 1))
    data = {"y": y, "sample_weight": w, "offset": table["d"] ** 2 / 9}
    for free in EFFECTS, ["firm", "c"]:
        plain = clone(model).set_params(unpenalized=free).fit(table, **data)
        with monkeypatch.context() as patch:
            patch.setattr(absorption, "FEW_LEVELS", 0)
            ours = clone(plain).fit(table, **data)
        assert_allclose(ours.coef_, plain.coef_, atol=1e-4)
        assert_allclose(ours.intercept_, plain.intercept_, atol=1e-4)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_levels_with_one_outcome_have_finite_effects_and_no_say_in_intervals(
    family, swept, monkeypatch
):
    monkeypatch.setattr(absorption, "FEW_LEVELS", 0)
    y = outcomes(family)
    kept, firm = varied(y, family), X["firm"].cat.codes
    wide = dummies(X[kept].assign(firm=firm[kept].astype("category")), drop_first=True)
    law = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    theirs = sm.GLM(y[kept], sm.add_constant(wide), law).fit(cov_type="HC0", tol=1e-12)
    model = sf.AdaptiveLasso(0.0, family=family, unpenalized=EFFECTS).fit(X, y)
    if family == "poisson":
        assert_allclose(model.coefficients()[SLOPES], theirs.params[SLOPES], atol=1e-6)
    rows = model.summary(cov_type="HC0")
    assert_allclose(
        rows[["estimate", "std_err"]].T, [theirs.params[SLOPES], theirs.bse[SLOPES]], rtol=1e-5
    )
    zeros = ~kept & (y == 0)
    own, usual = (model.predict(table[zeros]) for table in (X, X.assign(firm="new")))
    assert zeros.any() and own.min() > 1e-4 and own.sum() < 0.5 * usual.sum()
    assert sf.Lasso(family=family, unpenalized=EFFECTS, cv=2).fit(X, y, groups=firm).coef_[0] > 0


def test_yes_no_levels_with_one_outcome_get_the_pseudo_observations_of_their_dummies(monkeypatch):
    table, y = X.drop(columns="year"), outcomes("binomial")
    model = sf.LassoClassifier(0.01, unpenalized="firm", tol=1e-10)
    plain = clone(model).fit(table, y)
    monkeypatch.setattr(absorption, "FEW_LEVELS", 0)
    assert not varied(y, "binomial").all()
    assert_allclose(model.fit(table, y).coef_, plain.coef_, atol=1e-4)


@pytest.mark.parametrize(("count", "size"), [(120, 2), (120, 5), (60, 25), (40, 4)])
def test_yes_no_outcomes_get_the_conditional_logit(count, size):
    rng, level = np.random.default_rng(size), np.arange(count * size) // size
    effect = rng.normal(size=count)[level]
    table = pd.DataFrame(rng.normal(size=(len(level), 2)) + effect[:, None], columns=["a", "b"])
    y = 1.0 * (table["a"] + effect > rng.logistic(size=len(level)))
    with warnings.catch_warnings(action="ignore"):  # It tells of the levels that it drops.
        theirs = ConditionalLogit(y, table.copy(), groups=level).fit(method="newton")
    table["level"] = pd.Categorical(level)
    rows = sf.AdaptiveLassoClassifier(0.01, unpenalized="level").fit(table, y).summary()
    assert_allclose(rows["estimate"], theirs.params, atol=1e-4)
    assert_allclose(rows["std_err"], theirs.bse, rtol=0.02)
    assert rows["method"].iloc[0] == "conditional likelihood, model-based"


def test_rounding_along_the_dependences_does_not_stall_the_effects():
    for seed in range(20):
        table, y = panel(n=800, firms=120, years=8, seed=seed)
        table["member"] = pd.Categorical(table["d"] > 1)
        model = sf.Lasso(0.0, unpenalized=[*EFFECTS, "member"]).fit(table, y + 5)
        means = (y + 5 - model.predict(table)).groupby(table["member"]).mean()
        assert_allclose(means, 0, atol=1e-9)


def test_numbered_firms_get_a_warning():
    with pytest.warns(UserWarning, match="'firm' holds the numbers of the groups"):
        sf.AdaptiveLasso(unpenalized=EFFECTS).fit(X.astype({"firm": int}), Y, groups=X["firm"])


@pytest.mark.parametrize("groups", [None, X["firm"].cat.codes // 2])
def test_the_selector_absorbs_them(groups, monkeypatch):
    table = X.assign(size=X["firm"].astype(float), kind=pd.Categorical(X["d"] > 1))
    selector, y = sf.SlopeSelector(0.01, unpenalized=EFFECTS), Y + 2 * (X["d"] > 1)
    plain = clone(selector).fit(table, y, groups)
    monkeypatch.setattr(study, "FEW_LEVELS", 0)
    selector.fit(table, y, groups)
    assert selector.get_feature_names_out().tolist() == ["a", "b", "kind"]
    assert sorted(table.columns[np.concatenate(selector.discoveries_)]) == ["a", "b", "kind"]
    columns = ["estimate", "statistic"]
    ours, theirs = (
        fit.summary().loc[["a", "b", "kind[True]"], columns] for fit in (selector, plain)
    )
    assert_allclose(ours, theirs, rtol=1e-6)


def test_other_families_take_a_few_effects_and_refuse_thousands():
    classes = pd.qcut(Y, 3, labels=False)
    model = sf.LassoClassifier(0.02, unpenalized="year").fit(X.drop(columns="firm"), classes)
    wide = dummies(X.drop(columns="firm"))
    theirs = sf.LassoClassifier(0.02, unpenalized=levels_in(wide)).fit(wide, classes)
    assert_allclose(
        model.predict_proba(X.drop(columns="firm")), theirs.predict_proba(wide), atol=1e-4
    )
    big, y = panel(n=2000, firms=1000)
    with pytest.raises(ValueError, match="cox model takes at most 500"):
        sf.Lasso(family="cox", unpenalized="firm").fit(big, np.c_[np.exp(y), y > 0])


def test_thousands_of_levels_need_no_dummies():
    big, y = panel(n=20_000, firms=5000, years=2000)
    tracemalloc.start()
    model = sf.AdaptiveLasso(unpenalized=EFFECTS).fit(big, y, groups=big["firm"])
    table = model.summary()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6  # The dummies alone would take 1,100 MB.
    assert (abs(table["estimate"] - [1, -0.5, 0, 0]) < 3 * table["std_err"]).all()
    with pytest.raises(ValueError, match="'firm' has 4,9.. levels"):
        model.wald_test("firm")
