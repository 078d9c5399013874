"""Time one Monte Carlo replication of Setting 1: data, BIC fit and 95% intervals.

python -m benchmarks.studies.replication_speed

Each contender runs through `monte_carlo` on the same samples, with one BLAS thread, and
computes the same thing: an adaptive lasso without intercept, tuned by BIC over its whole path,
and the full model's HC3 intervals. Rounds alternate between contenders, and the least CPU
time counts. On macOS, one thread needs VECLIB_MAXIMUM_THREADS=1, set before Python starts.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LassoLarsIC

import sparsefit as sf
from sparsefit.studies.time_series import SETTINGS

RESULTS = Path(__file__).parents[1] / "results" / "replication_speed.csv"
N_ROWS, ROUNDS = 800, 5
PEER, ESTIMATOR = "scikit-learn + statsmodels", "sparsefit estimator"
LEAST_SPEEDUP = 5


def with_peers(rng):
    Z, y = SETTINGS[1].sample(N_ROWS, rng)
    full = sm.OLS(y, Z).fit(cov_type="HC3", use_t=True)
    scale = np.abs(full.params)
    # Handing over the noise variance spares LassoLarsIC a least-squares fit of its own.
    lasso = LassoLarsIC("bic", fit_intercept=False, noise_variance=full.scale).fit(Z * scale, y)
    return [lasso.coef_ * scale, *full.conf_int().T]


def with_estimator(rng):
    model = sf.AdaptiveLasso(fit_intercept=False).fit(*SETTINGS[1].sample(N_ROWS, rng))
    table = model.summary(cov_type="HC3")
    return [model.coef_, table["ci_low"].to_numpy(), table["ci_high"].to_numpy()]


CONTENDERS = {  # the experiment, and the replications in a round
    PEER: (with_peers, 300),
    ESTIMATOR: (with_estimator, 600),
}


def check_agreement():
    """Refuse to compare contenders that give different answers. This also warms them up."""
    draws = {
        name: sf.monte_carlo(experiment, 200, progress=False)["value"]
        for name, (experiment, _) in CONTENDERS.items()
    }
    for name, ours in draws.items():
        np.testing.assert_allclose(ours[:, 1:], draws[PEER][:, 1:], atol=1e-8, err_msg=name)
        # The peer's BIC is RSS / variance where ours is n log RSS, so close calls can differ.
        same = np.isclose(ours[:, 0], draws[PEER][:, 0], atol=1e-6).all(axis=1).mean()
        if same < 0.9:
            sys.exit(f"{name} gives the peer's fit in only {same:.0%} of the samples.")


def microseconds(experiment, replications):
    start = time.process_time()
    sf.monte_carlo(experiment, replications, progress=False)
    return 1e6 * (time.process_time() - start) / replications


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="not needed: the design is simulated")
    parser.parse_args()

    check_agreement()
    rounds = [{name: microseconds(*job) for name, job in CONTENDERS.items()} for _ in range(ROUNDS)]
    best = pd.DataFrame(rounds).min().rename_axis("route")
    table = pd.DataFrame({"microseconds": best, "speedup": best[PEER] / best}).round(1)
    table.to_csv(RESULTS)
    print(table)
    if best[PEER] < LEAST_SPEEDUP * best[ESTIMATOR]:
        sys.exit(f"The estimator is less than {LEAST_SPEEDUP} times as fast as the peers.")


if __name__ == "__main__":
    main()
