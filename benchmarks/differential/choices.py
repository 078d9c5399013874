"""Multinomial and Cox likelihoods as choices from sets, with every set written out in full.

A row chooses one of its classes, and a time chooses its deaths from the rows at risk.
"""

from dataclasses import dataclass, replace

import numpy as np

from . import families, firth


@dataclass
class Choices:
    """Set t holds the entries ``members[t]`` of eta, of which it chose ``counts[t]``."""

    members: np.ndarray
    log_weights: np.ndarray  # minus infinity for a member that is absent
    counts: np.ndarray

    @classmethod
    def of(cls, family, y, w):
        if family == "multinomial":
            chosen = y[:, None] == np.unique(y)
            members = np.arange(chosen.size).reshape(-1, len(y)).T
            return cls(members, np.zeros(chosen.shape), chosen * w[:, None])
        time, died = y[:, 0], y[:, 1] > 0
        times = np.unique(time[died])[:, None]
        members = np.tile(np.arange(len(y)), (len(times), 1))
        return cls(members, np.where(time >= times, np.log(w), -np.inf), (time == times) * died * w)

    @property
    def totals(self):
        return self.counts.sum(axis=1, keepdims=True)

    def log_means(self, eta):
        z = eta[self.members] + self.log_weights
        return z - np.logaddexp.reduce(z, axis=1, keepdims=True) + np.log(self.totals)

    def means(self, eta):
        return np.exp(self.log_means(eta))

    def gather(self, table):
        """The total of each entry of eta, over the sets."""
        totals = np.zeros(self.members.max() + 1, table.dtype)
        np.add.at(totals, self.members, table)
        return totals

    def divergence(self, counts, eta):
        present = self.log_weights > -np.inf
        return families.divergence("poisson", counts[present], self.log_means(eta)[present]).sum()

    def centred(self, means, A):
        """Columns of A within each set, less their mean there."""
        shares, A = means / means.sum(axis=1, keepdims=True), A[self.members]
        return A - np.einsum("tm,tmk->tk", shares, A)[:, None]

    def root(self, means, A):
        """A matrix whose columns have the products of A's under the Hessian."""
        return (np.sqrt(means)[..., None] * self.centred(means, A))[self.log_weights > -np.inf]

    def separates(self, Q):
        """Is there a direction in which no choice loses to another member, and one gains?"""
        sets, places = np.nonzero(self.counts)
        gains = Q[self.members[sets, places]][:, None] - Q[self.members[sets]]
        gains = np.unique(gains[self.log_weights[sets] > -np.inf].astype(float), axis=0)
        return bool(Q.shape[1]) and firth.has_ascent(gains, np.ones(len(gains)))

    def with_leverages(self, Q, eta, n):
        """Firth's pseudo-choices: half of each member's share of the information, at eta."""
        leverages = np.zeros_like(self.counts)
        basis = np.linalg.qr(self.root(self.means(eta), Q).astype(float))[0]
        leverages[self.log_weights > -np.inf] = (basis**2).sum(axis=1)
        return replace(self, counts=self.counts + leverages / (2 * n))

    def at_firths_fit(self, Q, eta, n):
        for _ in range(5000):
            added = self.with_leverages(Q, eta, n)
            root = added.root(means := added.means(eta), Q).astype(float)
            slope = (added.gather(added.counts - means) @ Q).astype(float)
            step = Q @ np.linalg.solve(root.T @ root, slope)
            if np.abs(step).max() < 1e-10:
                return added
            eta = eta + step / (1.5 + np.abs(step).max())
        raise ArithmeticError("The reference Firth fit did not converge.")
