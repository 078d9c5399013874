import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from threadpoolctl import threadpool_info, threadpool_limits

from sparsefit.studies.monte_carlo import MonteCarloResult, monte_carlo

needs_blas_control = pytest.mark.skipif(
    not any(pool["user_api"] == "blas" for pool in threadpool_info()),
    reason="threadpoolctl cannot see this BLAS, as with Apple's Accelerate",
)


def experiment(rng):
    x = rng.standard_normal((2, 3))
    return {"positive": x[0, 0] > 0, "matrix": x}


def test_replications_get_the_documented_streams():
    expected = [rng.random() for rng in np.random.default_rng(7).spawn(250)]
    result = monte_carlo(lambda rng: rng.random(), 250, random_state=7)
    assert result["value"].tolist() == expected


@needs_blas_control
@pytest.mark.parametrize("n_jobs", [2, -1])
def test_numbers_do_not_depend_on_the_workers(n_jobs):
    def squared_norm(rng):
        x = rng.standard_normal(20_000)  # long enough for BLAS to split the sum among threads
        return x @ x

    serial = monte_carlo(squared_norm, 130)
    parallel = monte_carlo(squared_norm, 130, n_jobs=n_jobs)
    np.testing.assert_array_equal(parallel["value"], serial["value"])


def test_a_longer_run_extends_a_shorter_one():
    short, long = monte_carlo(experiment, 7), monte_carlo(experiment, 301)
    np.testing.assert_array_equal(long["matrix"][:7], short["matrix"])


def test_every_kind_of_seed():
    def draws(random_state):
        return monte_carlo(lambda rng: rng.random(), 3, random_state=random_state)["value"].tolist()

    assert draws(np.random.default_rng(1)) == draws(np.random.default_rng(1))
    assert draws(np.int32(1)) == draws(1) != draws(2)
    assert draws(None) != draws(None)


@needs_blas_control
def test_replications_run_on_one_blas_thread():
    def threads(_):
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2):
        assert monte_carlo(threads, 2).mean() == 1


def test_means_and_errors_match_scipy():
    result = monte_carlo(experiment, 200)
    np.testing.assert_allclose(result.mean("matrix"), result["matrix"].mean(axis=0))
    np.testing.assert_allclose(result.std_err("matrix"), stats.sem(result["matrix"]))
    assert isinstance(result.mean("positive"), float)
    table = pickle.loads(pickle.dumps(result)).summary()
    assert list(table.index[:3]) == ["positive", "matrix[0, 0]", "matrix[0, 1]"]
    corner = result["matrix"][:, 1, 2]
    np.testing.assert_allclose(table.loc["matrix[1, 2]"], [corner.mean(), stats.sem(corner), 200])


def test_the_standard_error_is_the_spread_between_studies():
    studies = [monte_carlo(lambda rng: rng.random(), 25, random_state=s) for s in range(200)]
    spread = np.std([study.mean() for study in studies])
    assert np.mean([study.std_err() for study in studies]) == pytest.approx(spread, rel=0.15)


def test_undefined_draws_are_left_out_and_counted():
    result = MonteCarloResult({"x": np.array([1, np.nan, 3]), "never": np.full(3, np.nan)})
    assert result.summary().loc["x"].tolist() == [2, 1, 2]
    assert np.isnan(result.mean("never"))


def test_a_series_keeps_its_labels():
    result = monte_carlo(lambda rng: pd.Series({"a": 1, "b": 2}).iloc[rng.permutation(2)], 10)
    assert (result.mean("a"), result.mean("b")) == (1, 2)


def test_an_experiment_may_reuse_its_buffer():
    buffer = np.empty(2)
    assert len(np.unique(monte_carlo(lambda rng: rng.random(out=buffer), 300)["value"])) == 600


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_failure_says_how_to_repeat_it(n_jobs):
    unlucky = np.random.default_rng(3).spawn(13)[-1].random()
    with pytest.raises(ZeroDivisionError) as failure:
        monte_carlo(lambda rng: 1 / (rng.random() - unlucky), 20, random_state=3, n_jobs=n_jobs)
    assert "default_rng(3).spawn(13)[-1]" in failure.value.__notes__[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"experiment": 3}, "must be a function"),
        ({"n_replications": 0}, "n_replications"),
        ({"n_replications": 2.5}, "n_replications"),
        ({"random_state": -1}, "random_state"),
        ({"experiment": lambda rng: None}, "real numbers"),
        ({"experiment": lambda rng: {"label": "1.5"}}, "'label'"),
        ({"experiment": lambda rng: (1.0, [1.0, 2.0])}, "real numbers"),
        ({"experiment": lambda rng: {}}, "at least one"),
        ({"experiment": lambda rng: {rng.integers(3): 1}}, "same names"),
        ({"experiment": lambda rng: np.ones(rng.integers(1, 4))}, "one shape"),
    ],
)
def test_bad_input_is_explained(arguments, message):
    with pytest.raises(ValueError, match=message):
        monte_carlo(**{"experiment": experiment, "n_replications": 20} | arguments)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(KeyError, match="positive"):
        monte_carlo(experiment, 2).mean()
