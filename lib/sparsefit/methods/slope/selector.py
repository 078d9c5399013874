"""Feature selection at a chosen false discovery rate."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.rows import read_rows
from sparsefit.fitting.prediction import record_columns
from sparsefit.inference.controls import WORKING_COPIES, Controls
from sparsefit.methods.slope.selector_evidence import Evidence
from sparsefit.options import check_number, check_option, require_memory
from sparsefit.solver.arrays import Mask


@dataclass(eq=False, repr=False)
class SlopeSelector(SelectorMixin, BaseEstimator):
    """Select features so that, on average, at most a share `q` of them are false.

    A feature is false if its coefficient is zero in the linear model of y on all the features.
    SLOPE proposes candidates. Each is then tested given its controls: the common factors of X,
    the features that predict it, and those that predict y without it. Benjamini and Hochberg's
    rule, over all the features, decides.

    Parameters
    ----------
    q : float, default=0.1
        The false discovery rate, strictly between 0 and 1.
    sigma : float, optional
        The standard deviation of the noise, estimated if it is not given. It sets SLOPE's
        penalty. The tests rely on it only for a feature orthogonal to all the others, because
        elsewhere the signals that were missed act as extra noise.
    unpenalized : list of names or positions, or a boolean mask, optional
        Covariates such as age or batch. Everything is adjusted for them. They are not
        discoveries, so ``get_support`` and ``transform`` leave them out.
    fit_intercept : bool, default=True
        Adjust for a constant as well.
    standardize : bool, default=True
        If False, SLOPE's penalty ignores the features' relative scales, and so proposes those
        with a large spread more readily. The tests never depend on scale.
    tol : float, default=1e-6
        The relative duality gap to which SLOPE is solved.

    Attributes
    ----------
    support_ : ndarray of bool, shape (n_features,)
        The discoveries.
    proposed_ : ndarray of bool, shape (n_features,)
        SLOPE's candidates.
    pvalues_ : ndarray of shape (n_features,)
        The p-value of each candidate, and 1 for the other features.
    sigma_ : float
        The noise level that SLOPE used.

    Notes
    -----
    **Proved.** If the features are orthogonal once the constant and the covariates are projected
    out, the noise is Gaussian and `sigma` is given, the selection is exactly the support of SLOPE
    with the Benjamini-Hochberg sequence. Its false discovery rate is then at most `q` (Bogdan,
    van den Berg, Sabatti, Su and Candès, 2015).

    **Measured, not proved.** On other designs the rate has been checked by planting signals in
    correlated, wide, duplicated and factor-driven designs, simulated and real.
    `planted_signal_check` does the same on yours. Rows must be independent, and the selection
    describes association: a feature can stand in for a cause that was not measured.

    A feature with an exact copy is never selected, since nothing tells the two apart; `summary`
    names the copy. Sparse X is made dense.

    Examples
    --------
    ``b`` and ``twin`` are the same measurement. Something is there, but it cannot be placed.

    >>> import numpy as np, pandas as pd, sparsefit as sf
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.standard_normal((200, 5)), columns=list("abcde"))
    >>> X["twin"] = X["b"]
    >>> y = X["a"] + X["b"] + rng.standard_normal(200)
    >>> selector = sf.SlopeSelector(q=0.05).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['a']
    >>> selector.summary()["rivals"].to_dict()
    {'a': [], 'b': ['twin'], 'twin': ['b']}
    """

    q: float = 0.1
    sigma: float | None = None
    _: KW_ONLY
    unpenalized: Any = None
    fit_intercept: bool = True
    standardize: bool = True
    tol: float = 1e-6

    def fit(self, X: Any, y: Any) -> Self:
        """Propose features, test them, and keep those that are confirmed.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        """
        self._check_parameters()
        data = read_rows(X, y)
        n, p = data.X.shape
        covariates = data.schema.select("unpenalized", self.unpenalized)
        way_out = "Drop the rarest or least variable columns first, without looking at y."
        require_memory(WORKING_COPIES * n * p, f"Selecting among {n:,} x {p:,} values", way_out)
        controls = Controls(data.X.dense(), data.y, covariates, self.fit_intercept)
        evidence = Evidence(controls, self.sigma, self.standardize, self.tol)
        self.proposed_, self.pvalues_, self.support_ = evidence.select(self.q)
        self.sigma_ = float(evidence.sigma)
        self._summary = self._tabulate(evidence, data.schema.labels)
        record_columns(self, data.schema)
        return self

    def summary(self) -> pd.DataFrame:
        """List the features that SLOPE proposed, the strongest evidence first.

        Returns
        -------
        DataFrame
            Indexed by feature, with these columns:

            ``estimate``, ``statistic``
                The coefficient given the feature's controls, in the data's units, and its t
                statistic. Both are NaN if the controls determine the feature exactly. Having been
                selected, the estimates err on the large side.
            ``p_value``
                What Benjamini and Hochberg's rule saw. It allows for outliers and unequal
                variances, and for the sign that correlated features suggest, so it is not simply
                the t statistic's.
            ``confirmed``
                Whether the feature is a discovery.
            ``rivals``
                For a feature that is not, up to ten correlated features that the data cannot tell
                it from, the closest first. An empty list means that the evidence is merely weak.
        """
        check_is_fitted(self)
        return self._summary.assign(rivals=self._summary["rivals"].map(list))

    def transform(self, X: Any) -> Any:
        """Keep the selected columns of X."""
        check_is_fitted(self)
        self._schema.read(X, type(self).__name__, warn=False)  # scikit-learn warns by itself.
        return super().transform(X)

    def _tabulate(self, evidence: Evidence, labels: np.ndarray) -> pd.DataFrame:
        rows = sorted(np.flatnonzero(self.proposed_).tolist(), key=self.pvalues_.item)
        # One more discovery would have needed a p-value this small.
        cutoff = self.q * (self.support_.sum() + 1) / max(evidence.columns.usable.sum(), 1)
        rivals = [() if self.support_[j] else labels[evidence.rivals(j, cutoff)] for j in rows]
        columns = {
            "estimate": np.array([evidence.test(j).estimate for j in rows]),
            "statistic": np.array([evidence.test(j).statistic for j in rows]),
            "p_value": self.pvalues_[rows],
            "confirmed": self.support_[rows],
            "rivals": np.fromiter(map(tuple, rivals), dtype=object),
        }
        return pd.DataFrame(columns, index=pd.Index(labels[rows], name="feature"))

    def _check_parameters(self) -> None:
        check_number("q", self.q, 0, 1, strict=True)
        if self.sigma is not None:
            check_number("sigma", self.sigma, 0, strict=True)
        check_option("fit_intercept", self.fit_intercept, (True, False))
        check_option("standardize", self.standardize, (True, False))
        check_number("tol", self.tol, 0, 1, strict=True)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
