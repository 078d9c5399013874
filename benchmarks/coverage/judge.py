"""Hold the results to their targets.

A coverage counts as below a floor if it is more than 1.645 standard errors below it, which a
design exactly at the floor is one time in twenty. The standard error is the binomial one at the
floor; for pooled terms it uses their effective number of draws. The median gets 1.645 of its own
standard errors. The share of coefficients with no finite interval gets no allowance. It leaves
out long runs, which are ratios and rightly unbounded near a unit root.
"""

from typing import Any

import numpy as np
import pandas as pd

Z = 1.645
USUAL_FLOOR, FLOOR = 0.92, 0.85
MEDIAN = (0.94, 0.965)
MOST_NOT_FINITE = 0.03
ENOUGH_DESIGNS = 150


def below(coverage: Any, floor: float, draws: Any) -> Any:
    return coverage < floor - Z * np.sqrt(floor * (1 - floor) / draws)


def pool(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby(["seed", "index", "kind", "n", "p"], as_index=False).agg(
        coverage=("coverage", "mean"), draws=("effective_draws", "first")
    )


def scopes(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {"pooled": pool(rows), "treatment": rows[rows.role == "treatment"]}


def judge(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each target. `value` is raw, and `met` allows for Monte Carlo error."""
    verdicts = []
    for scope, designs in scopes(rows).items():
        coverage, draws = designs.coverage, designs.draws
        usual = 1 - below(coverage, USUAL_FLOOR, draws).mean()
        median = coverage.median()
        # Binomial noise alone: a few bad designs must not buy the median a wider allowance.
        slack = Z * np.sqrt(np.pi / 2 * 0.95 * 0.05 / draws.sum())
        asked = rows[rows.role != "long run"] if scope == "pooled" else designs
        absent = asked.no_finite.mean()
        targets = {
            f"95% of designs at {USUAL_FLOOR} ({usual:.1%} with allowance)": (
                (coverage >= USUAL_FLOOR).mean(),
                usual >= 0.95,
            ),
            f"none below {FLOOR}": (coverage.min(), not below(coverage, FLOOR, draws).any()),
            f"median in {MEDIAN}": (median, MEDIAN[0] - slack <= median <= MEDIAN[1] + slack),
            f"no finite interval at most {MOST_NOT_FINITE}": (absent, absent <= MOST_NOT_FINITE),
        }
        verdicts += [(scope, target, *result) for target, result in targets.items()]
    return pd.DataFrame(verdicts, columns=["scope", "target", "value", "met"])


def report(rows: pd.DataFrame) -> bool:
    """Print the verdicts and where the misses lie. Return whether every target is met."""
    by_role = rows.groupby(["kind", "role"]).agg(
        designs=("coverage", "size"),
        median=("coverage", "median"),
        lowest=("coverage", "min"),
        no_finite=("no_finite", "mean"),
        errors=("errors", "sum"),
    )
    print(by_role.round(3).to_string(), end="\n\n")
    for scope, designs in scopes(rows).items():
        low = designs[below(designs.coverage, USUAL_FLOOR, designs.draws)].sort_values("coverage")
        if len(low):
            shown = low[["index", "kind", "n", "p", "coverage"]].round(3).to_string(index=False)
            print(f"Below {USUAL_FLOOR}, {scope}:\n{shown}\n")
    verdicts = judge(rows)
    print(verdicts.round(4).to_string(index=False))
    print(f"A coverage misses a floor if it is more than {Z} standard errors below it.")
    if (count := len(pool(rows))) < ENOUGH_DESIGNS:
        print(f"Only {count} designs: the targets are meant for {ENOUGH_DESIGNS} or more.")
    return bool(verdicts.met.all())
