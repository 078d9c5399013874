"""The tables and tests of any fitted model that has kept its sample."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from sparsefit.data.categories import Category
from sparsefit.data.responses import Response
from sparsefit.data.schema import Schema
from sparsefit.inference.high_dimensional import DoubleSelection
from sparsefit.inference.hypotheses import read_contrasts, read_terms
from sparsefit.inference.layout import Layout
from sparsefit.inference.likelihood import open_ends
from sparsefit.inference.linear_fit import Errors, Intervals
from sparsefit.inference.models import FullModel
from sparsefit.inference.multiple_testing import ADJUSTMENTS, adjust_pvalues
from sparsefit.inference.plots import plot_intervals
from sparsefit.inference.sample import MomentSample, Sample
from sparsefit.inference.tables import check_level, interval_columns, summary_table, term_names
from sparsefit.options import check_option
from sparsefit.parallel import run_tasks
from sparsefit.solver.arrays import Floats, Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RATIOS = ("estimate", "ci_low", "ci_high", "uncorrected_low", "uncorrected_high")


class Summarised:
    """Gives an estimator ``summary``, ``wald_test`` and ``plot_intervals``."""

    coef_: Floats
    intercept_: float
    n_jobs: int | None
    progress: bool | str
    _schema: Schema
    _response: Response
    _sample: Sample | MomentSample

    def summary(
        self,
        level: float = 0.95,
        cov_type: str | None = None,
        adjust: str | None = None,
        method: str = "auto",
        *,
        terms: Any = None,
        exponentiate: bool = False,
        controls: bool = False,
        groups: Any = None,
        hac_lags: int | None = None,
    ) -> pd.DataFrame:
        """Return the sparse estimate beside an interval and a p-value for every candidate.

        The default intervals do not depend on the sparse fit, and so stay valid when it errs.
        Each weighted row is one observation, as in weighted least squares, unless
        ``frequency_weights`` is set and the weights are whole numbers.

        Parameters
        ----------
        level : float, default=0.95
            The coverage of the intervals.
        cov_type : str, optional
            By default "robust", or "cluster-robust" if there are groups: Bell and McCaffrey's
            variance, corrected for many columns, with degrees of freedom for each term.
            "serial-robust" adds errors that are correlated from row to row. Independent,
            unweighted yes/no outcomes get "model-based", which is Fisher's information.
            `Moments` allow only "classical".

            The textbook variances are "classical", "HC0", "HC2", "HC3", "CR1" (Stata's clustered
            one), "cluster" (the jackknife over groups, with degrees of freedom for each term) and
            "HAC" (HC3 scores prewhitened by an AR(1), in a Bartlett window of ``0.75 sqrt(n)``,
            and at least 3/4 of HC3). Naming one also turns off every correction for bias, so that
            the table agrees with those of other programs.
        adjust : {"holm", "bh"}, optional
            Add ``p_adjusted``, which controls the family-wise error rate or the false discovery
            rate over the features in the table.
        method : {"auto", "least_squares", "likelihood", "high_dimensional", "paper"}
            "auto" fits all features at once while that leaves a fifth of the rows, or 100, to
            spare (30% in a time series), or while there are 20 features or fewer. A likelihood
            needs two events for each term too, rare dummies aside. It is maximised by Firth's
            method where the plain estimates are infinite or, for yes/no outcomes, visibly biased.
            Beside fixed effects with few rows each, yes/no outcomes get the conditional logit.

            Otherwise "auto" is double selection ("high_dimensional"). That assumes that few
            features matter for y, apart from the ``unpenalized`` ones: list fixed effects there.

            "paper" gives the Gaussian adaptive lasso the intervals and the test of Audrino and
            Camponovo (2013), with HC0 errors by default. They can fail badly.
        terms : names, positions or mask, optional
            Work out these rows only, in this order. They are the same as in the whole table. A
            category's name stands for its levels, which are given even if they are fixed effects.
        exponentiate : bool, default=False
            Give odds ratios or rate ratios. ``std_err`` stays that of the logarithm.
        controls : bool, default=False
            Add a column that lists the other features in each term's regression.
        groups : array of shape (n_samples,), optional
            Cluster labels, if they were not given to ``fit``.
        hac_lags : int, optional
            Use the Newey-West estimate with so many lags, on HC3 residuals, without prewhitening.

        Returns
        -------
        DataFrame
            One row for each feature, then the intercept. ``coef`` and ``selected`` describe the
            sparse fit. The interval from ``ci_low`` to ``ci_high`` surrounds ``estimate``, which
            has ``std_err`` and ``p_value``. ``method`` says how the row was obtained; or that the
            term is "not identified", and these are NaN; or why an end is infinite: the term
            separates y, or is the fixed effect of a cluster. "paper" adds ``uncorrected_low`` and
            ``uncorrected_high``, which omit the bias term, and the test's ``full_std_err``; it has
            no interval for a dropped feature.

            A level of a category is compared with all its other levels, weighted by their rows.
            Fixed effects are left out of the table, and the intercept with them:
            ``attrs["absorbed"]`` gives the number of their levels.
        """
        names, level = self._term_names(), check_level(level)
        check_option("adjust", adjust, (None, *ADJUSTMENTS))
        check_option("exponentiate", exponentiate, (True, False))
        check_option("controls", controls, (True, False))
        p, layout = self._schema.n_features, Layout(self._schema, self._sample)
        asked = layout.shown if terms is None else read_terms(layout.expand(terms), names, p)
        layout.include(asked)
        if method == "paper" and cov_type is None and groups is None and hac_lags is None:
            cov_type = "HC0" if getattr(self._sample, "groups", None) is None else "cluster"
        model, errors = self._inference(method, cov_type, groups, hac_lags, layout.swept)
        coef = np.append(self.coef_, self.intercept_)[: len(names)]
        own = layout.terms.searchsorted(asked)
        columns, held = self._intervals(model, layout, method, own, level, errors)
        is_open = _open_separated_ends(columns, model, own, level)
        if adjust is not None:  # the intercept is no discovery, and is not counted
            tested = np.where(asked < p, columns["p_value"], np.nan)
            columns["p_adjusted"] = adjust_pvalues(tested, adjust)
        selected, coef = (coef[asked] != 0) | (asked == p), coef[asked]
        if exponentiate:
            with np.errstate(over="ignore"):
                coef = np.exp(coef)
                columns |= {name: np.exp(columns[name]) for name in RATIOS if name in columns}
        index = names.view() if terms is None and len(asked) == len(names) else names[asked]
        method = method if method == "paper" else model.name
        attrs: dict[str, Any] = {"method": method, "cov_type": errors.cov_type, "level": level}
        if layout.absorbed:
            attrs["absorbed"] = {c.name: len(c.levels) for c in layout.absorbed}
        table = summary_table(index, coef, selected, columns, is_open, **attrs)
        if controls:
            table["controls"] = [names[layout.terms[c[c != j]]].tolist() for j, c in zip(own, held)]
        if exponentiate or self._response.scale:
            scale = self._response.scale or "log ratio"
            if exponentiate:
                scale = scale.removeprefix("log ").replace("odds", "odds ratio", 1)
            table.attrs |= {"scale": scale, "exponentiated": exponentiate}
            table.columns.name = scale
        return table

    def wald_test(
        self,
        hypothesis: Any,
        value: Any = 0.0,
        *,
        level: float = 0.95,
        cov_type: str | None = None,
        method: str = "auto",
        groups: Any = None,
        hac_lags: int | None = None,
    ) -> pd.Series:
        """Test a contrast, or several terms together, in the model behind :meth:`summary`.

        Parameters
        ----------
        hypothesis : names, dict, list of dicts, or array of shape (n_restrictions, n_features)
            ``["a", "b"]`` tests that both terms are zero, and ``{"a": 1, "b": -1}`` that they are
            equal. A list of dicts, or a matrix, tests several contrasts at once. A category's name
            tests that its levels do not differ. If the weights on some levels do not cancel, the
            other levels make up the balance, each by its share of the rows.
        value : float or array of shape (n_restrictions,), default=0
            What the hypothesis says that each equals.
        level, cov_type, method, groups, hac_lags
            As in :meth:`summary`.

        Returns
        -------
        Series
            The F ``statistic``, ``df_num``, ``df_denom`` and ``p_value``. A single restriction also
            gets its ``estimate``, ``std_err``, ``ci_low`` and ``ci_high``. All are NaN if a
            restriction is not identified. Where a default variance leaves F few degrees of freedom
            or none, ``p_value`` also draws on Bonferroni's test of the restrictions one by one.
        """
        names, level = self._term_names(), check_level(level)
        layout = Layout(self._schema, self._sample)
        hypothesis = layout.expand(hypothesis, jointly=True)
        contrasts, values = read_contrasts(hypothesis, value, names, self._schema.n_features)
        layout.include(np.flatnonzero(contrasts.any(axis=0)))
        check_option("method", method, [name for name in self._methods() if name != "paper"])
        model, errors = self._inference(method, cov_type, groups, hac_lags, layout.swept)
        fit = model.estimate(layout.balanced(contrasts[:, layout.terms]))[0]
        result = fit.wald_test(errors, values)._asdict()
        if len(contrasts) == 1:
            columns = interval_columns(fit.intervals(level, errors))
            result |= {name: column[0] for name, column in columns.items() if name != "p_value"}
        return pd.Series(result, dtype=float)

    def plot_intervals(self, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Draw the intervals beside the sparse estimates. Options go to :meth:`summary`."""
        check_is_fitted(self)
        p, shown = self._schema.n_features, Layout(self._schema, self._sample).shown
        options.setdefault("terms", np.isin(np.arange(p), shown))
        return plot_intervals(self.summary(**options), ax)

    def _methods(self) -> tuple[str, ...]:
        full = "least_squares" if self._response.family.is_quadratic else "likelihood"
        return "auto", full, "high_dimensional"

    def _term_names(self) -> pd.Index:
        check_is_fitted(self, "coef_")
        return term_names(self._schema, self._sample.settings.fit_intercept)

    def _inference(
        self,
        method: str,
        cov_type: str | None,
        groups: Any,
        hac_lags: int | None,
        swept: tuple[Category, ...] = (),
    ) -> tuple[FullModel, Errors]:
        check_option("method", method, self._methods())
        errors = self._sample.errors(cov_type, groups, hac_lags)
        return self._sample.model(method, cov_type if hac_lags is None else "HAC", swept), errors

    def _intervals(
        self,
        model: FullModel,
        layout: Layout,
        method: str,
        asked: Indices,
        level: float,
        errors: Errors,
    ) -> tuple[dict[str, Floats], list[Indices]]:
        """The numeric columns of the table, and the columns in each term's regression."""
        size = model.X.shape[1] + model.intercept

        def answer(terms: Indices) -> tuple[Intervals, Indices]:
            if len(terms) == size > 1 and (terms[1:] > terms[:-1]).all() and not layout.levels:
                return model.whole.intervals(level, errors), terms[: model.X.shape[1]]
            contrasts = np.zeros((len(terms), size))
            contrasts[np.arange(len(terms)), terms] = 1
            fit, held = model.estimate(layout.balanced(contrasts))
            return fit.intervals(level, errors), held

        if not isinstance(model, DoubleSelection):
            intervals, held = answer(asked)
            return interval_columns(intervals), [held] * len(asked)
        options: Any = {"n_jobs": self.n_jobs, "progress": self.progress, "description": "terms"}
        parts, every = zip(*run_tasks(answer, asked[:, None], prefer="threads", **options))
        return interval_columns(Intervals(*np.hstack(parts))), list(every)


def _open_separated_ends(
    columns: dict[str, Floats], model: FullModel, asked: Indices, level: float
) -> np.ndarray:
    """Remove the far bound of a clear effect whose column separates y. Return a mask of those."""
    ends = np.zeros(len(asked))
    if not model.loss.is_quadratic:
        clear = (columns["p_value"] < 1 - level) & (asked < model.X.shape[1])
        ends[clear] = open_ends(model.X[:, asked[clear]], model.loss)
        ends *= ends == np.sign(columns["estimate"])
        columns["ci_low"][ends < 0], columns["ci_high"][ends > 0] = -np.inf, np.inf
    return ends != 0
