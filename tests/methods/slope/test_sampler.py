"""The chain, against the posterior computed by listing every model with dense covariances."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from sparsefit.methods.slope.discovery.posterior import sample
from sparsefit.methods.slope.discovery.prior import SLAB_PRIOR, Prior
from sparsefit.methods.slope.discovery.sampler import Chain, Model, run
from sparsefit.methods.slope.discovery.spectrum import Spectrum
from sparsefit.methods.slope.discovery.survey import log_odds, member_grams
from sparsefit.studies.designs import autoregressive_design

N, P = 14, 4
RATIOS, CHANCES = np.array([0.0, 0.5, 3.0]), np.array([0.5, 0.3, 0.2])
SLABS, SLAB_WEIGHTS = np.array([2.0, 30.0]), np.array([1.5, 0.5])
COUNTS, ENTRY_ODDS = np.array([1.0, 2.0, 1.0, 1.0]), np.array([0.2, 0.5, 0.3, 1.0, 9.0])


def problem(seed):
    rng = np.random.default_rng(seed)
    X = autoregressive_design(N, P, 0.7, rng)
    X /= np.linalg.norm(X, axis=0)
    y = X @ [4.0, 0, 0, -2.0] + rng.standard_normal(N)
    spectrum = Spectrum.of_rows(X, y, N)
    precisions = spectrum.precisions(RATIOS)
    weights = np.log(CHANCES) + 0.5 * np.log(precisions).sum(axis=1)
    model = Model(spectrum.data, precisions, weights, N, COUNTS, ENTRY_ODDS, SLABS, SLAB_WEIGHTS)
    return X[:, spectrum.leaders], y, model


def log_likelihood(X, y, variances, ratio):
    """With the noise variance integrated out under a prior that is flat in its logarithm."""
    covariance = np.eye(N) + ratio * N / P * X @ X.T + X * variances @ X.T
    return -0.5 * (
        np.linalg.slogdet(covariance)[1] + N * np.log(y @ np.linalg.solve(covariance, y))
    )


@pytest.mark.parametrize("room", [2, P])
@pytest.mark.parametrize("seed", range(3))
def test_the_chain_visits_each_model_as_often_as_the_posterior_says(seed, room):
    X, y, model = problem(seed)
    exact = np.zeros((2**P, len(RATIOS)))
    for kinds, level in product(product(range(3), repeat=P), range(len(RATIOS))):
        held, sizes = np.array(kinds) > 0, np.bincount(kinds, minlength=3)[1:]
        if (k := held.sum()) <= room:
            urn = special.poch(SLAB_WEIGHTS, sizes).prod() / special.poch(SLAB_WEIGHTS.sum(), k)
            prior = CHANCES[level] * ENTRY_ODDS[:k].prod() * COUNTS[held].prod() * urn
            fit = log_likelihood(X, y, np.append(0, SLABS)[list(kinds)], RATIOS[level])
            exact[held @ 2 ** np.arange(P), level] += prior * np.exp(fit)
    chain = Chain(np.zeros(room, int), np.ones(room), np.zeros(1, int), np.zeros(1, int))
    grams, draws = np.empty((len(RATIOS), P + 2, P + 1)), np.full((100_000, room + 1), -1)
    run(
        model,
        chain,
        grams,
        np.zeros(grams.shape[:2], bool),
        5,
        True,
        draws,
        np.random.default_rng(0),
    )
    seen = np.zeros_like(exact)
    np.add.at(seen, (np.sum(2.0 ** draws[:, :-1] // 1, axis=1).astype(int), draws[:, -1]), 1)
    assert np.abs(seen / seen.sum() - exact / exact.sum()).sum() < 0.03


def test_a_survey_gives_the_odds_of_joining():
    X, y, model = problem(0)
    chain = Chain(np.array([2, 0]), SLABS, np.array([2]), np.array([1]))
    squares = model.data**2 @ model.precisions[1]
    joins = log_odds(model, chain, member_grams(model, [chain])[0], squares)[0]
    variances = np.array([SLABS[1], 0, SLABS[0], 0])
    for j in 1, 3:
        more = variances + SLABS[0] * (np.arange(P) == j)
        gain = log_likelihood(X, y, more, RATIOS[1]) - log_likelihood(X, y, variances, RATIOS[1])
        assert joins[j] == pytest.approx(gain + np.log(COUNTS[j] * ENTRY_ODDS[2]))


def test_the_short_list_loses_no_stand_in_of_a_signal():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((200, 600))
    X[:, :60] = X[:, [0]] + 0.12 * rng.standard_normal((200, 60))
    X /= np.linalg.norm(X, axis=0)
    y = 12 * X[:, 0] + rng.standard_normal(200)
    spectrum, prior = Spectrum.of_rows(X, y, 200), Prior(600, 200)
    columns, draws, _ = sample(spectrum, prior)
    inclusion = np.bincount(spectrum.leaders[columns], draws.mean(axis=0), 600)[:60]
    fits = [
        [
            stats.multivariate_t(shape=np.eye(200) + g * np.outer(x, x), df=1e-9)
            for g in prior.slabs[:3]
        ]
        for x in X.T[:60]
    ]
    logs = special.logsumexp([[f.logpdf(y) for f in row] for row in fits], 1, SLAB_PRIOR[:3])
    exact = special.softmax(logs)  # Given that there is one effect.
    assert exact @ (inclusion > 0) > 0.99
    assert inclusion.max() == pytest.approx(exact.max(), abs=0.1)
