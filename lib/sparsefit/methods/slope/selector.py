"""Discoveries, in groups and alone, at a chosen false discovery rate."""

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.moments import Moments, check_parts
from sparsefit.data.rows import read_groups, read_rows
from sparsefit.data.schema import Schema
from sparsefit.data.standardized import Settings
from sparsefit.data.tables import check_vector, read_labels
from sparsefit.fitting.prediction import record_columns
from sparsefit.methods.slope.discovery.analysis import KnownNoise, analyse_moments, analyse_rows
from sparsefit.methods.slope.discovery.diagnostics import distinct_rows
from sparsefit.methods.slope.discovery.evidence import Evidence
from sparsefit.methods.slope.discovery.report import plot_discoveries, tabulate
from sparsefit.methods.slope.discovery.study import Study, with_level_numbers
from sparsefit.options import check_number, check_option, require_memory
from sparsefit.solver.arrays import Mask

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A fit holds at most about this many arrays the size of X, or of its smaller Gram matrix, at once.
WORKING_COPIES = 4

#: Text with more distinct values than this is more likely numbers that were read badly.
MOST_LABELS = 20


@dataclass(eq=False, repr=False)
class SlopeSelector(SelectorMixin, BaseEstimator):
    """Find the features that matter, so that on average at most a share `q` of the claims is false.

    Correlated features, such as neighbouring markers, can seldom be told apart. So a discovery is
    a *group* of features, as small as the data allow, and it is true if at least one of them has
    an effect on y given all the others. ``get_support`` gives the features that can be named alone.

    The model has a few effects that stand out, a dense background of tiny ones, which also covers
    related individuals, and noise. Its posterior is sampled and gathered into groups. Each group
    is marked down if its evidence rests on outliers, unequal variances or a few cases. Then groups
    are kept, as many and as small as possible, while their mean chance of error is at most `q`.

    Parameters
    ----------
    q : float, default=0.1
        The false discovery rate, strictly between 0 and 1. The probabilities come from about a
        thousand draws, so below 0.002 nothing may be reported.
    sigma : float, optional
        The standard deviation of the noise. If it is given and the features are orthogonal, the
        selection is SLOPE's. Elsewhere the noise is estimated all the same, because the signals
        that are missed add to it.
    unpenalized : list of names or positions, or a boolean mask, optional
        Covariates such as age or batch. Everything is adjusted for them. They are not
        discoveries, so ``get_support`` and ``transform`` leave them out. A category becomes
        fixed effects. With over 500 levels, y must be numeric and ``groups`` must not split a
        level.
    fit_intercept : bool, default=True
        Adjust for a constant as well.
    standardize : bool, default=True
        If False, SLOPE's penalty in the orthogonal case ignores the features' relative scales,
        and so favours those with a large spread. Nothing else depends on scale.
    tol : float, default=1e-6
        The relative duality gap to which SLOPE is solved in the orthogonal case.

    Attributes
    ----------
    discoveries_ : list of arrays
        Disjoint groups of column positions, the strongest group first, and in each its lead, the
        likeliest feature. Exact copies are always in the same group. Each level of a category is
        a feature in `summary`, but here and below it counts as its column, which may therefore be
        in several groups.
    support_ : ndarray of bool, shape (n_features,)
        The features that are discoveries by themselves. This is a list of its own at the rate
        `q`, so at the margin it may differ from the groups of one.
    proposed_ : ndarray of bool, shape (n_features,)
        The features that `summary` lists: those above, and others with some chance of an effect.
    pvalues_ : ndarray of shape (n_features,)
        The ``p_value`` of `summary` for those, and 1 for the other features.
    sigma_ : float
        The standard deviation of the noise, without the background: `sigma` if that was given,
        and 1 for a yes/no outcome.
    background_ : float
        The background's share in the variance of background and noise together, to within a
        factor of two in their ratio.
    classes_ : ndarray of shape (2,)
        For a yes/no outcome, its labels, sorted. Estimates are log odds of the second.

    Notes
    -----
    **Proved.** If the features are orthogonal once the constant and the covariates are projected
    out, the noise is Gaussian and `sigma` is given, the selection is exactly the support of SLOPE
    with the Benjamini-Hochberg sequence. Its false discovery rate is then at most `q` (Bogdan,
    van den Berg, Sabatti, Su and Candès, 2015).

    **Measured, not proved.** Elsewhere the rate would be guaranteed only on average over the
    prior, and with exact probabilities. It has been checked by planting signals in simulated and
    real designs, with skewed noise, unequal variances, clusters, backgrounds and rare outcomes.
    `planted_signal_check` does the same on yours.

    A discovery describes association: a group can stand in for a cause that was not measured.
    Effects are additive, so a dominant or curved one may show as several discoveries close by:
    take the logarithm of a trait whose effects multiply. When a large share of the features all
    matter, none stands out. There may then be no discovery, and ``background_`` is high.

    A warning tells of wild values in y, and of rows entered twice, which are counted once.

    The chain is seeded, and the same data give the same answer in any units and order. Sparse X is
    made dense. With m the smaller of its two sides, time grows as ``m**2`` times the larger. A
    model holds at most 500 effects, and one for every three rows.

    Examples
    --------
    ``b`` and ``twin`` are the same measurement. One of them matters, and neither can be named.

    >>> import numpy as np, pandas as pd, sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.standard_normal((200, 5)), columns=list("abcde"))
    >>> X["twin"] = X["b"]
    >>> y = X["a"] + X["b"] + rng.standard_normal(200)
    >>> selector = sf.SlopeSelector(q=0.05).fit(X, y)
    >>> sorted(X.columns[group].tolist() for group in selector.discoveries_)
    [['a'], ['b', 'twin']]
    >>> selector.get_feature_names_out().tolist()
    ['a']
    >>> selector.summary().loc["b", "rivals"]
    ['twin']
    """

    q: float = 0.1
    sigma: float | None = None
    _: KW_ONLY
    unpenalized: Any = None
    fit_intercept: bool = True
    standardize: bool = True
    tol: float = 1e-6

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Find the discoveries.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
            Numbers, or any two labels, for which the model is logistic. Two distinct numbers
            count as labels unless `sigma` is given.
        groups : array of shape (n_samples,), optional
            Labels of clusters of rows that share noise, such as cages or repeated visits. Each
            gets a random intercept. Fewer than 20 become covariates, so that only differences
            within them count.
        """
        known = self._check_parameters()
        rows = read_rows(X, y, family=self._family(y))
        schema, groups = rows.schema, read_groups(groups, X, len(rows.y))
        covariates = schema.select("unpenalized", self.unpenalized)
        rows, covariates, swept = with_level_numbers(rows, covariates, groups)
        n, p = rows.X.shape
        require_memory(
            WORKING_COPIES * (n * p + min(n, p) ** 2),
            f"Selecting among {n:,} x {p:,} values",
            "Drop the rarest or least variable columns first, without looking at y.",
        )
        if (kept := distinct_rows(rows)) is not None:
            rows, groups = rows.take(kept), None if groups is None else groups[kept]
        study = Study(rows, covariates, self.fit_intercept, groups, swept)
        return self._record(analyse_rows(study, known), schema, rows.schema, rows.response.classes)

    def fit_moments(self, moments: Moments | list[Moments]) -> Self:
        """Find the discoveries from summary statistics. A list of `Moments` is pooled.

        The posterior is the one that the rows would give for a numeric y. Nothing can be marked
        down for outliers or unequal variances, which only rows show: leave out rare features if
        the outcome is skewed or has few cases.

        Correlations that are rounded, banded or from a reference panel must come by way of
        `Moments.from_summary`. Otherwise most discoveries can be false.
        """
        known = self._check_parameters()
        first, *others = check_parts(moments)
        pooled = sum(others, first)
        covariates = pooled.schema.select("unpenalized", self.unpenalized)
        evidence = analyse_moments(pooled, Settings(self.fit_intercept, True, covariates), known)
        return self._record(evidence, pooled.schema, pooled.schema, None)

    def summary(self) -> pd.DataFrame:
        """List the discoveries by their leads, then their other members, then other candidates.

        ``summary().query("lead")`` has one row for each discovery.

        Returns
        -------
        DataFrame
            Indexed by feature, with these columns:

            - ``discovery``, ``lead``: the place of the feature's group in ``discoveries_``, and
              whether it leads it.
            - ``members``, ``probability``: on a lead's row, the names in its group, and the
              posterior probability that at least one of them has an effect. That is not a p-value.
            - ``inclusion``: the posterior probability that this very feature has an effect. The
              orthogonal case with `sigma` has no posterior, and both probabilities are NaN.
            - ``estimate``, ``statistic``: the coefficient, in the data's units, and its t
              statistic, given the covariates, the background and the leads of the other likely
              signals, but not its own rivals. Having been selected, the estimates err on the large
              side. A weak prior keeps log odds finite, so their size means little for a feature
              that separates the classes.
            - ``p_value``: for that coefficient, the largest from the t test and from tests that
              allow for outliers, unequal variances, clusters and few cases. It does not allow for
              the search that found the feature, and is not what decides.
            - ``confirmed``: whether the feature is in ``get_support()``.
            - ``rivals``: for a feature that is not, up to ten that the data cannot tell it from,
              the likeliest first. An empty list means that the evidence is merely weak.
        """
        check_is_fitted(self)
        return tabulate(self._evidence, self._found, *self._marks, self._terms.labels)

    def plot(self, ax: "Axes | None" = None, positions: Any = None) -> "Axes":
        """Plot each feature's probability of an effect along the columns, with the discoveries.

        Each discovery has a colour, and a bar that spans its members at the height of its own
        probability. The twelve strongest are named by their lead and the number of other members.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        positions : array of shape (n_features,), optional
            Where each feature lies, such as its base pair. A Series is matched by name.
        """
        check_is_fitted(self)
        schema, label = self._terms, "column" if positions is None else "position"
        positions = np.arange(schema.n_features) if positions is None else positions
        x = check_vector(schema.by_column("positions", positions), "positions", schema.n_features)
        ax = plot_discoveries(ax, x, self._evidence.inclusion, self._found, schema.labels)
        ax.set_xlabel(label)
        return ax

    def get_support(self, indices: bool = False) -> np.ndarray:
        """The features that can be named alone, at a false discovery rate of ``q``.

        The result is a mask with an entry for each feature, or with ``indices=True`` their
        positions. ``discoveries_`` also has the groups whose members cannot be told apart.
        """
        return super().get_support(indices)

    def transform(self, X: Any) -> Any:
        """Keep the columns of ``get_support()``."""
        check_is_fitted(self)
        self._schema.read(X, type(self).__name__, warn=False)  # scikit-learn warns by itself.
        return super().transform(X)

    def _family(self, y: Any) -> str:
        """Two labels, or a few words, are classes. The reader then refuses any but two."""
        if y is None:
            return "gaussian"
        labels = pd.unique(read_labels(y, "y"))
        is_text = len(labels) <= MOST_LABELS and all(isinstance(label, str) for label in labels)
        if is_text and self.sigma is not None:
            raise ValueError("y holds labels, whose noise has no sigma. Leave sigma=None.")
        return "binomial" if is_text or (len(labels) == 2 and self.sigma is None) else "gaussian"

    def _record(
        self, evidence: Evidence, schema: Schema, terms: Schema, classes: np.ndarray | None
    ) -> Self:
        """The evidence is about terms, and the attributes are about the columns of the table."""
        self._evidence, self._found, self._terms = evidence, evidence.discoveries(self.q), terms
        self._marks = proposed, support = evidence.proposed(self.q), evidence.support(self.q)
        owners, starts = terms.owners, np.flatnonzero(np.diff(terms.owners, prepend=-1))
        self.discoveries_ = [pd.unique(owners[group]) for group, _ in self._found]
        self.support_ = np.logical_or.reduceat(support, starts)
        for (group, _), columns in zip(self._found, self.discoveries_):
            proposed[group] = True
            self.support_[columns] |= len(group) > len(columns) == 1  # Levels of one category.
        self.proposed_ = np.logical_or.reduceat(proposed, starts)
        self.pvalues_ = np.minimum.reduceat(np.where(proposed, evidence.pvalues, 1.0), starts)
        self.sigma_ = float(self.sigma or evidence.sigma)
        self.background_ = evidence.ratio / (1 + evidence.ratio)
        self.__dict__.pop("classes_", None)
        if classes is not None:
            self.classes_ = classes
        record_columns(self, schema)
        return self

    def _check_parameters(self) -> KnownNoise | None:
        check_number("q", self.q, 0, 1, strict=True)
        check_option("fit_intercept", self.fit_intercept, (True, False))
        check_option("standardize", self.standardize, (True, False))
        check_number("tol", self.tol, 0, 1, strict=True)
        if self.sigma is None:
            return None
        sigma = check_number("sigma", self.sigma, 0, strict=True)
        return KnownNoise(sigma, self.standardize, self.tol)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
