"""What a question about the terms means in a table with categories."""

from typing import Any

import numpy as np
import pandas as pd

from sparsefit.data.categories import Category
from sparsefit.data.schema import Schema
from sparsefit.inference.sample import MomentSample, Sample
from sparsefit.solver.arrays import Floats, Indices, inverse

#: Fixed effects that are asked about become columns, if there are at most so many.
MOST_LEVELS = 2000


class Layout:
    """The terms are the schema's, and then any intercept.

    Attributes
    ----------
    shown : indices
        The terms of a whole table: all but the fixed effects and the intercept that they span.
    swept : categories
        The fixed effects that the regression has no columns for.
    terms : indices
        The terms that it does have.
    levels : list
        For each category that needs a contrast, its place among those, and its levels' shares.
    """

    def __init__(self, schema: Schema, sample: Sample | MomentSample) -> None:
        self.schema, self.sample = schema, sample
        self.absorbed = schema.absorbed(sample.settings.free)
        self.shown = self.terms = self._without(self.absorbed)
        if isinstance(sample, MomentSample) and sample.moments.is_summary:  # It knows no means.
            self.shown = self.shown[self.shown < schema.n_features]
        self.swept: tuple[Category, ...] = ()
        self.levels: list[tuple[slice, Floats]] = []
        # Alone and with no intercept, a category has a mean for each level.
        self._is_relative = sample.settings.fit_intercept or len(schema.categories) > 1

    def expand(self, chosen: Any, jointly: bool = False) -> Any:
        """Replace a category's name by those of its levels. Jointly, one level is redundant."""
        if not self.schema.categories:
            return chosen
        items = [chosen] if np.isscalar(chosen) else chosen
        if not isinstance(items, list | tuple | pd.Index):
            return chosen
        if not all(isinstance(item, str) for item in items):
            return chosen
        items = list(items)
        for category in self.schema.categories:
            names = category.term_names
            if category.name in items:
                _check_size(category)
                place = items.index(category.name)
                items[place : place + 1] = names
            if jointly and self._is_relative and len(names) > 1 and set(names) <= set(items):
                items.remove(names[0])
        return items

    def include(self, asked: Indices) -> None:
        """Settle the regression that answers for these terms."""
        if not self.schema.categories:
            return
        if not len(asked):
            raise ValueError("X has only fixed effects. To see some, name their column in terms.")
        p = self.schema.n_features
        needed = np.isin(np.arange(p), asked) | (p in asked)
        for category in self.absorbed:
            if needed[category.terms].any():
                _check_size(category)
        self.swept = self.sample.swept(needed)
        self.terms = self._without(self.swept)
        for category in self.schema.categories:
            if self._is_relative and category not in self.swept:
                start = int(self.terms.searchsorted(category.start))
                place = category._replace(start=start).terms
                self.levels.append((place, self.sample.shares[category.terms]))

    def balanced(self, contrasts: Floats) -> Floats:
        """Contrasts of the regression's terms, in which the levels left out make up the balance.

        A category's levels add up to the intercept, so only such contrasts are identified.
        """
        contrasts = contrasts.copy()
        level = contrasts[:, -1] * (self.terms[-1] == self.schema.n_features)
        for place, shares in self.levels:
            others = shares * (contrasts[:, place] == 0)
            excess = contrasts[:, place].sum(axis=1) - level
            contrasts[:, place] -= others * (excess * inverse(others.sum(axis=1)))[:, None]
        return contrasts

    def _without(self, categories: tuple[Category, ...]) -> Indices:
        has_intercept = self.sample.settings.fit_intercept and not categories
        return np.append(~self.schema.terms_of(categories), has_intercept).nonzero()[0]


def _check_size(category: Category) -> None:
    if len(category.levels) > MOST_LEVELS:
        raise ValueError(
            f"{category.name!r} has {len(category.levels):,} levels, and at most {MOST_LEVELS:,} "
            "can have intervals, for themselves or the intercept. coefficients() gives estimates."
        )
