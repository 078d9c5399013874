"""Reads marginal statistics and their correlation matrix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from sparsefit.data.schema import Schema
from sparsefit.data.tables import as_table, check_matrix, check_vector
from sparsefit.options import require_memory
from sparsefit.solver.arrays import Floats, as_array

#: Entries that should be equal may differ by this much, as they do when rounded to two decimals.
SLACK = 0.011


def read_summary(z: Any, correlations: Any) -> tuple[Floats, Floats, Schema]:
    """The statistics, their symmetric correlation matrix in the same order, and their names."""
    table, names = as_table(correlations, "correlations")
    if (p := table.shape[0]) != table.shape[1]:
        raise ValueError(f"correlations must be square; got shape {table.shape}.")
    way_out = "Take one chromosome, or one block of correlated columns, at a time."
    require_memory(7.0 * p * p, f"Working with the correlations of {p:,} columns", way_out)
    z = pd.Series(z) if isinstance(z, dict) else z
    if isinstance(table, pd.DataFrame):
        if set(table.index) == set(table.columns):
            table = table.loc[table.columns]
        names = None if isinstance(table.columns, pd.RangeIndex) else names
    if names is None and isinstance(z, pd.Series) and not isinstance(z.index, pd.RangeIndex):
        names = z.index.to_numpy(dtype=object, copy=True)
    if isinstance(z, pd.Series) and not z.index.is_unique:
        raise ValueError(f"z names {z.index[z.index.duplicated()][0]!r} more than once.")
    schema = Schema(names, p)
    if len(statistics := check_vector(schema.by_column("z", z), "z")) != p:
        raise ValueError(f"z has {len(statistics)} values, and correlations has {p} columns.")
    return statistics, _symmetric(table, schema), schema


def _symmetric(table: Any, schema: Schema) -> Floats:
    missing = np.zeros((1, 1), bool) if sparse.issparse(table) else pd.isna(np.asarray(table))
    if missing.any() and not (missing & missing.T).any():  # The other triangle has them.
        table = np.where(missing, np.transpose(table), table)
    elif (missing := (missing & missing.T).sum(axis=0)).any():
        raise ValueError(
            f"Column {schema.name(missing.argmax())} of correlations contains NaN. If it is "
            "constant in the reference sample, drop it from both z and correlations."
        )
    R = as_array(check_matrix(table, "correlations")[0])
    if (wrong := abs(R.diagonal() - 1)).max() > SLACK or max(R.max(), -R.min()) > 1 + SLACK:
        j = wrong.argmax() if wrong.max() > SLACK else abs(R).max(axis=0).argmax()
        raise ValueError(
            "correlations must lie between -1 and 1, with ones on the diagonal, but column "
            f"{schema.name(j)} does not. Divide covariances by the standard deviations."
        )
    is_triangle = not (np.triu(R, 1).any() and np.tril(R, -1).any())
    if not is_triangle and abs(R - R.T).max() > SLACK:
        raise ValueError("correlations is not symmetric. Its rows and columns need the same order.")
    R = (R + R.T) / (1 if is_triangle else 2)
    np.fill_diagonal(R, 1.0)
    return R
