"""What the data say of each feature and each locus. It holds for every q."""

import numpy as np
from scipy.special import ndtr

from sparsefit.data.designs import GramDesign
from sparsefit.fitting.problem import Problem
from sparsefit.inference.multiple_testing import benjamini_hochberg
from sparsefit.methods.slope.discovery.loci import Locus, choose
from sparsefit.methods.slope.sequences import lambda_sequence
from sparsefit.solver.arrays import Floats, Indices, Mask
from sparsefit.solver.penalties import SortedL1

#: Outside the discoveries, a feature is listed if it has at least this probability of an effect.
WORTH_LISTING = 0.01

#: A locus counts as a signal, for which tests and weights adjust, from this probability on.
LIKELY = 0.5

Discovery = tuple[Indices, float]  # Features, and the probability that one of them has an effect.


class Evidence:
    """At first, none.

    Attributes
    ----------
    numbers : array of shape (p,)
        Identical features share a number, and the loci list those. It is -1 for a constant.
    inclusion, estimates, statistics, pvalues : arrays of shape (p,)
        Filled in for the features of the loci.
    sigma, ratio : float
        The noise's standard deviation, and the background's variance over the noise's.
    residuals : array
        What the signals leave of the whitened y.
    """

    def __init__(self, numbers: Indices) -> None:
        self.numbers, self.sigma, self.ratio = numbers, 0.0, 0.0
        self.inclusion, self.pvalues = np.zeros(len(numbers)), np.ones(len(numbers))
        self.estimates, self.statistics = np.full((2, len(numbers)), np.nan)
        self.loci: list[Locus] = []
        self.residuals: Floats = np.empty(0)

    def features(self, numbers: Indices) -> Indices:
        """The features with these numbers, in their order."""
        return np.concatenate([np.flatnonzero(self.numbers == number) for number in numbers])

    def signals(self) -> Indices:
        """A feature from each likely locus."""
        likely = [columns[:1] for columns, chances in self.loci if chances[-1] >= LIKELY]
        return np.array([self.features(lead)[0] for lead in likely], np.intp)

    def discoveries(self, q: float) -> list[Discovery]:
        """Disjoint groups of features at a false discovery rate of q, the strongest first."""
        counts = np.bincount(self.numbers[self.numbers >= 0])
        sizes = [counts[locus.columns].cumsum() for locus in self.loci]
        lengths = choose([locus.probabilities for locus in self.loci], sizes, q)
        found = [
            (self.features(locus.columns[:length]), float(locus.probabilities[length - 1]))
            for locus, length in zip(self.loci, lengths)
            if length
        ]
        return sorted(found, key=lambda group: self.rank(group[0][0]))

    def support(self, q: float) -> Mask:
        """The features that can be named alone at a false discovery rate of q."""
        leads = [self.features(locus.columns[:1]) for locus in self.loci]
        alone = np.array([lead[0] for lead in leads if len(lead) == 1], np.intp)
        chosen = choose(list(self.inclusion[alone, None]), [np.ones(1)] * len(alone), q)
        return np.isin(np.arange(len(self.numbers)), alone[chosen > 0])

    def proposed(self, q: float) -> Mask:
        """The features that are worth a look."""
        totals = np.bincount(self.numbers + 1, self.inclusion)  # Copies share their probability.
        return totals[self.numbers + 1] >= WORTH_LISTING

    def rank(self, j: int) -> tuple[float, float]:
        """Sorts features by their tests, even where the p-values underflow."""
        return self.pvalues[j], -abs(self.statistics[j])


class OrthogonalEvidence(Evidence):
    """Orthogonal features and a known noise level, where SLOPE's theorem needs no prior.

    ``z`` and ``spreads`` are for the features that are not constant. SLOPE's penalty falls on
    each coefficient times its spread.
    """

    def __init__(self, numbers: Indices, z: Floats, spreads: Floats, tol: float) -> None:
        super().__init__(numbers)
        self._usable, self._tol = numbers >= 0, tol
        self._design = GramDesign(np.diag(spreads**2), z * spreads, float(z @ z))
        self.statistics[self._usable], self.pvalues[self._usable] = z, 2 * ndtr(-np.abs(z))
        self.inclusion[:] = np.nan

    def proposed(self, q: float) -> Mask:
        """SLOPE's support."""
        lam = lambda_sequence("bh", int(self._usable.sum()), q=q)
        problem, mask = Problem(self._design, SortedL1(lam), self._tol), self._usable.copy()
        mask[self._usable] = problem.coefficients(problem.solve(np.ones(1))) != 0
        return mask

    def support(self, q: float) -> Mask:
        """What passes Benjamini and Hochberg's rule too: with equal spreads, all of it."""
        mask = self.proposed(q)
        mask[self._usable] = benjamini_hochberg(np.where(mask, self.pvalues, 1)[self._usable], q)
        return mask

    def discoveries(self, q: float) -> list[Discovery]:
        chosen = sorted(np.flatnonzero(self.support(q)).tolist(), key=self.rank)
        return [(np.array([j]), np.nan) for j in chosen]
