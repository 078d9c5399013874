"""The coverage study states the truth of its designs, and its judge can fail."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from benchmarks.coverage import estimators, judge, named, remedies, runner
from benchmarks.coverage.designs import KINDS, draw_design
from benchmarks.coverage.problem import Sample
from benchmarks.coverage.regression import Regression
from benchmarks.coverage.series import Series

FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_huge_sample_recovers_a_regression(family, seed):
    rng = np.random.default_rng(seed)
    process = Regression.draw(rng, 100, 8, family)
    sample = replace(process, n=20_000).sample(rng)
    X = sm.add_constant(sample.X, prepend=False)
    fit = sm.GLM(sample.y, X, FAMILIES[family]).fit(cov_type="HC0")
    for term in process.terms:
        assert abs(fit.params[term.key] - term.truth) < 4 * fit.bse[term.key]


@pytest.mark.parametrize("seed", range(20))
def test_a_huge_sample_recovers_a_time_series(seed):
    rng = np.random.default_rng(seed)
    process = Series.draw(rng, 100, 12)
    sample = replace(process, n=20_000).sample(rng)
    y = pd.Series(sample.y)
    lagged = {f"y.L{lag}": y.shift(lag) for lag in range(1, sample.settings["lags"] + 1)}
    for j, x in pd.DataFrame(sample.X).items():
        lagged |= {f"x{j}.L{lag}": x.shift(lag) for lag in sample.settings["exog_lags"]}
    model = sm.OLS(y, sm.add_constant(pd.DataFrame(lagged)), missing="drop")
    fit = model.fit(cov_type="HAC", cov_kwds={"maxlags": 60})
    assert fit.nobs == 20_000
    for term in process.terms:
        weights, truth = (fit.params.index == term.key).astype(float), term.truth
        if term.role == "long run":  # sum(b) + truth * sum(a) = truth
            names = fit.params.index.str
            weights = names.startswith("x0.") + truth * names.startswith("y.")
        assert abs(fit.t_test((weights, truth)).tvalue.item()) < 4.5


def test_designs_stay_in_range_and_repeat():
    for index in range(5 * len(KINDS)):
        design = draw_design(0, index)
        process, facts = design.process, design.process.describe()
        assert 60 <= process.n <= 1000
        assert process.p <= 3 * process.n
        assert facts["signals"] * np.log(process.p) < process.n / 2
        assert set(facts) <= set(runner.COLUMNS)
        if process.n * process.p < 20_000:
            assert np.array_equal(design.sample(0).y, draw_design(0, index).sample(0).y)
            assert not np.array_equal(design.sample(0).X, design.sample(1).X)


def test_missing_intervals_do_not_cover_and_unbounded_ones_do(monkeypatch):
    def intervals(model, terms):
        ends = np.r_[np.nan, np.full(len(terms) - 1, np.inf)]
        columns = {"estimate": 0.0, "std_err": ends, "ci_low": -ends, "ci_high": ends}
        return pd.DataFrame(columns).assign(method="stand-in")

    monkeypatch.setattr(estimators, "fit", lambda sample, quick: None)
    monkeypatch.setattr(estimators, "intervals", intervals)
    rows = runner.run_design(draw_design(0, 0), draws=2)
    assert list(rows.coverage[:2]) == [0, 1]
    assert (rows.no_finite == 1).all()


def results(coverage, no_finite=0.0):
    shared = {"seed": 0, "kind": "gaussian", "n": 100, "p": 10, "role": "treatment"}
    rows = pd.DataFrame({"index": range(len(coverage)), "coverage": coverage})
    return rows.assign(**shared, draws=200, effective_draws=200, no_finite=no_finite)


@pytest.mark.parametrize(
    "rows, missed",
    [
        (results(np.random.default_rng(0).binomial(200, 0.95, 160) / 200), []),
        (results([0.95] * 150 + [0.87] * 10), ["95%"]),
        (results([0.95] * 159 + [0.78]), ["none"]),
        (results([0.93] * 160), ["median"]),
        (results([0.99] * 160), ["median"]),
        (results([0.95] * 160, no_finite=0.04), ["no"]),
    ],
)
def test_each_target_can_be_missed_alone(rows, missed):
    verdicts = judge.judge(rows)
    assert [target.split()[0] for target in verdicts.target[~verdicts.met]] == 2 * missed


def test_the_remedies_match_their_references():
    sample = named.confounded(60, 12, 0.3, np.random.default_rng(0))
    fit = sm.OLS(sample.y, sm.add_constant(sample.X)).fit(cov_type="HC2", use_t=True)
    assert remedies.hc2(sample) == pytest.approx(fit.conf_int()[1])
    # Beside a constant control group, two ones leave a t interval on one degree of freedom.
    y = np.r_[0.0, 2.0, np.zeros(2000)]
    dummy = Sample((np.arange(len(y)) < 2)[:, None], y)
    assert remedies.hc2(dummy, True) == pytest.approx((1 - 12.706, 1 + 12.706), rel=0.01)
