"""What is assumed of the effects before y is seen. `benchmarks.studies.selector_fdr` tests it."""

import numpy as np

from sparsefit.solver.arrays import Floats

#: The share of features with an effect has a beta prior, as if so many had been seen with one,
#: and so many without. The data soon overrule it.
PRIOR_EFFECTS, PRIOR_NULLS = 3, 20

#: A model holds at most this many effects, and one for so many observations. Beyond that it could
#: fit anything, and the rest is left to the background.
MOST_EFFECTS, ROWS_PER_EFFECT = 500, 3

#: An effect's z statistic has a variance of 2 log p, the least that stands out from chance, times
#: one of these. Their probabilities fall as Cauchy's tail does, so a huge effect hides no other.
SLAB_SIZES = 2 * 4.0 ** np.arange(12)
SLAB_PRIOR = SLAB_SIZES**-0.5 / np.sum(SLAB_SIZES**-0.5)

#: Those probabilities are learnt from the effects, and count for this many of them.
SLAB_CONFIDENCE = 2.0

#: The background's variance is at most this times the noise's (a heritability of 0.94), and its
#: levels lie this factor apart.
MOST_BACKGROUND, LEVEL_STEP = 16.0, 2.0

#: The weight of having no background. With less, ten effects that each just stand out are too
#: often taken for one. A real background overcomes it easily, since all the rows bear witness.
NO_BACKGROUND = 0.8

#: A background needs many features: it may add 1 to the variance of a z statistic for each so many.
#: Otherwise the clear effects of a handful of features would pass for one.
FEATURES_PER_INFLATION = 20


class Prior:
    """For p features and df observations.

    Attributes
    ----------
    entry_odds : array
        The odds of an effect on a given feature, when 0, 1, ... others have one.
    slabs : array
        The variances that the effect of a unit column may have, over the noise's.
    """

    def __init__(self, p: int, df: int) -> None:
        self.p, self.df = p, df
        sizes = np.arange(max(min(p, df // ROWS_PER_EFFECT, MOST_EFFECTS), 1) + 1)
        self.entry_odds = (sizes + PRIOR_EFFECTS) / (p - sizes + PRIOR_NULLS)
        self.slabs = 2 * np.log(max(p, 20)) * SLAB_SIZES

    def log_odds(self, z2: Floats, n_others: int) -> Floats:
        """The log odds of an effect on a column whose likelihood ratio statistic is z2."""
        factors = 0.5 * (np.outer(z2, 1 / (1 + 1 / self.slabs)) - np.log1p(self.slabs))
        odds = self.entry_odds[min(n_others, len(self.entry_odds) - 1)]
        return np.logaddexp.reduce(factors + np.log(odds * SLAB_PRIOR), axis=1)

    def levels(self, kinship: Floats) -> tuple[Floats, Floats]:
        """The background's possible variances, over the noise's, and their weights."""
        most = min(MOST_BACKGROUND, self.p**2 / (FEATURES_PER_INFLATION * self.df))
        # A fainter one moves the log likelihood by less than 1, since the noise takes up its mean.
        faintest = 2 / np.sqrt(max(kinship @ kinship - kinship.sum(), 1e-9))
        count = max(int(np.log(most / faintest) / np.log(LEVEL_STEP) + 1.01), 0)
        ratios = most / LEVEL_STEP ** np.arange(count)[::-1]
        # The larger each feature's part in it, the less a background is one of tiny effects.
        weights = (1 - NO_BACKGROUND) / (max(count, 1) * (1 + ratios * self.df / self.p))
        return np.append(0.0, ratios), np.append(NO_BACKGROUND, weights)
