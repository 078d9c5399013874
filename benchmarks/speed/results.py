"""The results files, and the comparison of their figures with the project's targets."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_info

# Speed-ups over the fastest peer: the geometric mean, and the worst case.
TARGETS = {
    "slope-path": (15, 4),
    "slope-fit": (5, 2),
    "lasso-path": (3, 1.5),
    "lasso-fit": (2, 1),
    "slope-cv": (15, 4),
    "lasso-cv": (4, 2),
    "slope-glm": (4, 1.5),
    "lasso-glm": (2, 1),
    "slope-sparse": (4, 1.5),
    "lasso-sparse": (2, 1),
    "prox": (1.5, 1),
}


def write(table: pd.DataFrame, file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(file, index=False, float_format="%.6g")


def replace_rows(file: Path, job: str, rows: list[dict]) -> None:
    """Replace the rows of the cases that were run again, and keep all others."""
    table = pd.DataFrame([{"job": job} | row for row in rows])
    if file.exists():
        old = pd.read_csv(file, dtype={"version": str})
        table = pd.concat([old[(old.job != job) | ~old.case.isin(table.case)], table])
    write(table, file)


def speed_ups(times: pd.DataFrame) -> pd.DataFrame:
    """One row a case: zero if we fail, and a lower bound if every peer does."""
    ours = times[times.solver == "sparsefit"]
    peers = times[
        (times.solver != "sparsefit") & times.status.isin(["ok", "stopped", "inaccurate"])
    ]
    # A peer with no runs was left out by calibration, as slower than those that have some.
    peers = peers.assign(outpaced=(peers.status != "ok") | (peers.runs == 0))
    peers = peers.sort_values(["outpaced", "seconds"])
    peers = peers.drop_duplicates(["job", "case"]).set_index(["job", "case"])
    peers = peers[["solver", "seconds", "status"]].add_prefix("peer_")
    table = ours.join(peers, on=["job", "case"])
    default = table.get("default_seconds", table.seconds).fillna(table.seconds)
    return table.assign(
        speed_up=(table.peer_seconds / table.seconds).where(table.status == "ok", 0),
        at_default_tol=(table.peer_seconds / default).where(table.status == "ok", 0),
    )


def race_checks(cases: pd.DataFrame) -> list[tuple]:
    checks = []
    for job, targets in TARGETS.items():
        if len(ratios := cases[cases.job == job].speed_up.dropna()):
            mean = np.exp(np.log(ratios).mean()) if ratios.all() else 0
            checks.append((f"{job}: mean speed-up", mean, "at least", targets[0]))
            checks.append((f"{job}: worst speed-up", ratios.min(), "at least", targets[1]))
    for row in cases[cases.job.str.endswith("path") & (cases.case == "tall")].itertuples():
        ratio = row.seconds / row.floor_seconds
        checks.append((f"{row.job}: tall, over X.T @ X", ratio, "at most", 1.5))
    return checks


def cores_checks(table: pd.DataFrame) -> list[tuple]:
    return [(f"two cores: {row.case}", row.gain, "at least", 1.5) for row in table.itertuples()]


def startup_checks(table: pd.DataFrame) -> list[tuple]:
    times = table.set_index("case")
    return [
        (f"{state} start: {name}, over {peer}", ours / times[state][f"{peer} Lasso"], "at most", k)
        for state, peer, k in [("warm", "sklearn", 2), ("cold", "skglm", 3)]
        for name in ("Lasso", "Slope")
        for ours in [times[state][f"sparsefit {name}"]]
    ]


def scale_checks(table: pd.DataFrame) -> list[tuple]:
    checks = []
    for penalty, rows in table.set_index("case").groupby("penalty"):
        for name, limit in [("sparse", 2), ("huge sparse", 2), ("chunks", 1)]:
            checks.append((f"{penalty}: {name}, GB", rows.peak_mb[name] / 1e3, "at most", limit))
        for name in ("rows", "columns"):
            for column, cost in [("seconds", "time"), ("added_mb", "memory")]:
                growth = rows[column][f"{name} x 10"] / rows[column][name]
                checks.append((f"{penalty}: {name} x 10, {cost}", growth, "at most", 12))
    return checks


def summarize(folder: Path) -> pd.DataFrame:
    """Write each case's speed-up and each target's standing, from the files in `folder`."""
    checks = []
    if (folder / "speed.csv").exists():
        cases = speed_ups(pd.read_csv(folder / "speed.csv"))
        columns = ["job", "case", "status", "seconds", "peer_solver", "peer_status", "peer_seconds"]
        write(cases[[*columns, "speed_up", "at_default_tol"]], folder / "speed_ups.csv")
        checks += race_checks(cases)
    for job, check in {
        "cores": cores_checks,
        "startup": startup_checks,
        "scale": scale_checks,
    }.items():
        if (file := folder / f"speed_{job}.csv").exists():
            checks += check(pd.read_csv(file))
    table = pd.DataFrame(checks, columns=["check", "measured", "rule", "target"])
    least = table.rule == "at least"
    table["met"] = np.where(least, table.measured >= table.target, table.measured <= table.target)
    write(table, folder / "speed_targets.csv")
    return table


def machine() -> pd.DataFrame:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    blas = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    facts = {
        "processor": model[1] if model else platform.processor(),
        "cores": os.cpu_count(),
        "memory": f"{psutil.virtual_memory().total / 1e9:.0f} GB",
        "system": f"{platform.system()} {platform.machine()}",
        "BLAS": ", ".join(sorted({f"{pool['internal_api']} {pool['version']}" for pool in blas})),
        "Python": platform.python_version(),
    } | {name: version(name) for name in ("numpy", "scipy", "numba")}
    return pd.DataFrame(facts.items(), columns=["item", "value"])
