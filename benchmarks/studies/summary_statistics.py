"""Fits from summary statistics on mouse chromosomes, with correlations of several qualities.

Each draw parts the mice into a study of 1,000, a reference panel of 500 and 314 to test on. The
trait is their HDL cholesterol on chromosome 1, or is planted on another chromosome, where the
selector can be judged too. Estimators have their defaults, but for a grid that leaves out the
smallest alphas, which take nearly all the time and fit only noise.

    python -m benchmarks.studies.summary_statistics --data DIR
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import sparsefit as sf
from sparsefit.parallel import track
from sparsefit.studies.planted import score_groups

RESULTS = Path(__file__).parents[1] / "results" / "summary_statistics.csv"
PANEL, STUDY, BAND = 500, 1000, 100
PLANTED = {"2 effects": (2, 0.3), "5 effects": (5, 0.2), "10 effects": (10, 0.5)}  # And their R².
CHROMOSOMES = "10", "13", "14", "15", "16", "17", "18", "19", "X"
ALPHAS = np.geomspace(0.3, 0.01, 20)
MODELS = {
    "Lasso": sf.Lasso(alphas=ALPHAS),
    "Slope": sf.Slope(alphas=ALPHAS / 2.5),  # Its sequence is about that large.
    "Lasso, BIC": sf.Lasso("bic", alphas=ALPHAS),
    "AdaptiveLasso": sf.AdaptiveLasso(),
}
LEAST_KEPT, MOST_FDR = 0.8, 0.1


def matrices(study: np.ndarray, panel: np.ndarray) -> dict[str, np.ndarray]:
    own, other = np.corrcoef(study.T), np.corrcoef(panel.T)
    band = abs(np.subtract.outer(*[np.arange(len(own))] * 2)) <= BAND
    return {
        "exact": own,
        "rounded": own.round(2),
        "banded": own * band,
        "panel": other,
        "panel, banded and rounded": other.round(2) * band,
    }


def judge(X: np.ndarray, y: np.ndarray, planted: np.ndarray) -> Iterator[dict]:
    """The rows are those of the panel, then of the study, then of the test."""
    study, test = slice(PANEL, PANEL + STUDY), slice(PANEL + STUDY, None)
    X, y = ((v - v[study].mean(axis=0)) / v[study].std(axis=0) for v in (X, y))
    r = y[study] @ X[study] / STUDY
    for name, R in matrices(X[study], X[:PANEL]).items():
        moments = sf.Moments.from_summary(r * np.sqrt((STUDY - 2) / (1 - r**2)), R, STUDY)
        row = {
            key: model.fit_moments(moments).score(X[test], y[test])
            for key, model in MODELS.items()
            if key != "Slope" or (name in ("exact", "panel") and not planted.any())  # It is slow.
        }
        if planted.any():
            scores = score_groups(sf.SlopeSelector().fit_moments(moments).discoveries_, planted)
            row |= {"fdr": scores["group_fdp"], "power": scores["group_power"]}
        yield {"correlations": name} | row


def draws(mice: dict, n_splits: int, seed: int) -> Iterator[tuple]:
    rng, hdl = np.random.default_rng(seed), mice["y"]
    for _ in range(n_splits):  # Mice with no measurement go to the panel.
        order = np.argsort(np.isfinite(hdl) + rng.random(len(hdl)))
        X = mice["X"][order][:, mice["chromosome"] == "1"]
        yield "HDL", X, hdl[order], np.zeros(X.shape[1], bool)
    for trait, (count, share) in PLANTED.items():
        for chromosome in CHROMOSOMES:
            X = rng.permutation(mice["X"][:, mice["chromosome"] == chromosome])
            planted = rng.permutation(X.shape[1]) < count
            signal = X[:, planted] @ (rng.choice([-1, 1], count) / X[:, planted].std(axis=0))
            y = signal * share**0.5 / signal.std() + rng.normal(0, (1 - share) ** 0.5, len(X))
            yield trait, X, y, planted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of mice.npz")
    parser.add_argument("--splits", type=int, default=8, help="for HDL")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=RESULTS)
    options = parser.parse_args()
    if options.data is None:
        print("Left out, for want of --data: mice")
        return
    cases = draws(dict(np.load(options.data / "mice.npz")), options.splits, options.seed)
    with threadpool_limits(1):
        rows = [
            {"trait": trait} | row
            for trait, *case in track(cases, "auto", "draws")
            for row in judge(*case)
        ]
    table = pd.DataFrame(rows).groupby(["trait", "correlations"], sort=False).mean()
    table.round(3).to_csv(options.output)
    print(table.round(3).to_string())
    kept = (table.xs("panel", level=1) / table.xs("exact", level=1))[list(MODELS)]
    print("\nThe share of the held-out R² that the panel keeps:", kept.round(2), sep="\n")
    checks = {
        **{f"R² for {trait}": shares.min() >= LEAST_KEPT for trait, shares in kept.iterrows()},
        "false discoveries": table["fdr"].groupby("correlations").mean().max() <= MOST_FDR,
    }
    if missed := [name for name, holds in checks.items() if not holds]:
        raise SystemExit("Missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
