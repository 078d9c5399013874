"""Gives every study the same terms: the levels of all, and estimates of the columns it lacks."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse
from scipy.special import softmax

from sparsefit.data.categories import indicators
from sparsefit.data.moments import Moments
from sparsefit.data.rows import Rows
from sparsefit.data.schema import Schema
from sparsefit.methods.transfer.pool import Options, stack
from sparsefit.methods.transfer.study import make_study
from sparsefit.methods.transfer.terms import Projection
from sparsefit.options import require_memory
from sparsefit.solver.arrays import Floats, Mask, Matrix, as_array, inverse

Study = TypeVar("Study", bound=Rows | Moments)

MISMATCH = "Its columns differ from the target's."

#: The variances that the other columns may explain in one, as multiples of what they leave.
_SPREADS = np.append(0.0, 3.0 ** np.arange(-3, 8))


def placed(study: Study, schema: Schema, may_lack: bool = False) -> tuple[Study, Mask]:
    """The study with these terms, and a mask of those that it did not measure, which are zero."""
    own, lacks = study.schema, np.zeros(schema.n_features, dtype=bool)
    if own.names is None or schema.names is None or list(own.names) == list(schema.names):
        schema.locate(own, MISMATCH)
        return study, lacks
    _check_columns(own, schema, may_lack)
    places = {str(name): j for j, name in enumerate(schema.names)}
    positions = np.array([places[str(name)] for name in own.names])
    lacks = ~np.isin(schema.owners, schema.owners[positions])
    return _combined(study, indicators(positions, schema.n_features), schema), lacks


def _check_columns(own: Schema, schema: Schema, may_lack: bool) -> None:
    ours, theirs = (set(map(str, s.labels)) for s in (schema, own))
    if ours == theirs and len(ours) == schema.n_features == own.n_features:
        return
    check_names(own.table, schema.table, may_lack)
    kinds = set(map(str, own.levels)) ^ set(map(str, schema.levels))
    if mixed := [name for name in own.table.labels if str(name) in kinds]:
        raise ValueError(
            f"Column {mixed[0]!r} is a category in only one of it and the target. "
            "Give it the same type in both."
        )


def check_names(own: Schema, wanted: Schema, may_lack: bool) -> None:
    """Refuse columns that the target does not have, and unless asked, the lack of any."""
    is_part = set(map(str, own.labels)) < set(map(str, wanted.labels))
    is_part &= own.names is not None and wanted.names is not None
    if not (is_part and may_lack):
        hint = ' To use it without some, set missing_columns="impute".' * is_part
        wanted.locate(own, MISMATCH + hint)


def _combined(study: Study, pattern: Matrix, schema: Schema) -> Study:
    combined: Any = study.combined(sparse.csc_array(pattern))
    if isinstance(study, Rows):
        combined.schema = schema
    return combined


def imputed(
    target: Rows, sources: Sequence[Rows | Moments], lacks: Sequence[Mask], options: Options
) -> list[Rows | Moments]:
    """Replace each column that a source lacks by its expectation, given those that it has.

    Zeros would credit the column's effect to its neighbours. With its expectation, the source's
    model is the target's with more noise. The studies that have every column supply it.
    """
    if not any(mask.any() for mask in lacks):
        return list(sources)
    effects = target.schema.terms_of(target.schema.absorbed(options.free))
    p, options = len(options.free), options._replace(free=np.zeros_like(options.free))
    complete = [target, *(source for source, mask in zip(sources, lacks) if not mask.any())]
    pool = stack([make_study(study, options) for study in complete])
    job = f"Imputing from {len(pool.y):,} rows of {p:,} columns"
    require_memory(4.0 * len(pool.y) * p, job, "Keep only the columns that every study has.")
    X = Projection(pool.terms, pool.weights).residuals(as_array(pool.X))
    unit = inverse(np.sqrt(pool.n @ pool.variances))
    root: Any = np.linalg.qr(X * unit * np.sqrt(pool.weights)[:, None], mode="r")
    df, patterns = float((pool.n - pool.spent).sum()), {}
    for key, mask in {mask.tobytes(): mask for mask in lacks if mask.any()}.items():
        slopes = np.zeros((p, mask.sum()))
        slopes[~mask] = _ridge_each(root[:, ~mask], root[:, mask], df)
        # A fixed effect takes whole rows, so it has no fractions to fill in.
        slopes *= unit[:, None] * inverse(unit[mask]) * ~effects[mask]
        filling = sparse.csc_array(slopes) @ indicators(np.flatnonzero(mask), p)
        patterns[key] = sparse.eye_array(p) + filling
    return [
        _combined(source, patterns[mask.tobytes()], target.schema) if mask.any() else source
        for source, mask in zip(sources, lacks)
    ]


def _ridge_each(Z: Floats, Y: Floats, df: float) -> Floats:
    """Regress each column of Y on Z, averaging over the penalty by the marginal likelihood."""
    U, singular, directions = np.linalg.svd(Z, full_matrices=False)
    parts, prior = U.T @ Y, _SPREADS[:, None] * df / max(np.count_nonzero(Z.any(axis=0)), 1)
    shrunk = prior / (1 + prior * singular**2)
    left = np.maximum((Y**2).sum(axis=0) - (shrunk * singular**2) @ parts**2, 1e-300)
    evidence = -(np.log1p(prior * singular**2).sum(axis=1)[:, None] + df * np.log(left)) / 2
    return directions.T @ ((shrunk * singular).T @ softmax(evidence, axis=0) * parts)
