"""Draws from the posterior, by chains that run on a short list of candidate columns.

A step then costs the same however wide X is. Surveys of all the columns keep the list up to date.
"""

from typing import NamedTuple

import numpy as np

from sparsefit.methods.slope.discovery.prior import (
    PRIOR_EFFECTS,
    SLAB_CONFIDENCE,
    SLAB_PRIOR,
    Prior,
)
from sparsefit.methods.slope.discovery.sampler import Chain, Model, run
from sparsefit.methods.slope.discovery.spectrum import Spectrum
from sparsefit.methods.slope.discovery.survey import log_mass, log_odds, member_grams
from sparsefit.solver.arrays import Indices, Mask

N_CHAINS = 6

#: A column is a candidate if its odds of joining a chain, or of replacing a member, pass these.
#: The second is low because a long tail of stand-ins, if missed, would make a group look too sure.
LEAST_TO_JOIN, LEAST_TO_REPLACE, MOST_CANDIDATES = 0.06, 1e-3, 2000

#: The columns left out would have held at most this share of the effects.
MOST_OMITTED = 0.6

#: A background stands for such unseen effects too, and at this ratio it takes over half of them.
TAKES_OVER = 0.5

#: The draws between two surveys, and the least and most surveys. They go on while chains grow.
BURN_IN, FEWEST_SURVEYS, MOST_SURVEYS = 12, 4, 12

#: For so many surveys the background stays put, and effects enter as if this many were in already.
#: Effects that mask each other are found only together.
BOLD_SURVEYS, BOLD_SIZE = 2, 20

#: A chain whose region is less probable than the best by this log factor joins a better one. It is
#: not whole, since two regions can differ by a whole number, and rounding would then decide.
HOPELESS = 6.5

#: The draws kept from each chain: fewer where many effects make each one dear, down to the last.
DRAWS, MANY_EFFECTS, FEWEST_DRAWS = 170, 15, 50


class Posterior(NamedTuple):
    """Draws of the set of effects, on the columns that any of them holds."""

    columns: Indices
    draws: Mask
    ratio: float  # The median variance of the background, over the noise's.


def sample(spectrum: Spectrum, prior: Prior) -> Posterior:
    """Let the chains settle, and then draw."""
    chains, largest = _Chains(spectrum, prior), 0.0
    for _ in range(BOLD_SURVEYS):
        chains.advance(BURN_IN, is_bold=True)
    for survey in range(BOLD_SURVEYS + 1, MOST_SURVEYS + 1):
        chains.advance(BURN_IN)
        chains.rescue_strays()
        if survey >= FEWEST_SURVEYS and chains.size <= 1.1 * largest + 0.5:
            break
        largest = max(largest, chains.size)
    return chains.advance(max(int(DRAWS * min(MANY_EFFECTS / (chains.size + 1), 1)), FEWEST_DRAWS))


class _Chains:
    def __init__(self, spectrum: Spectrum, prior: Prior) -> None:
        self.ratios, chances = prior.levels(spectrum.kinship)
        data, precisions = spectrum.data, spectrum.precisions(self.ratios)
        self.model = model = Model(
            data, precisions, np.log(chances) + 0.5 * np.log(precisions).sum(axis=1),
            spectrum.noise_df, spectrum.counts.astype(float),
            prior.entry_odds, prior.slabs, SLAB_CONFIDENCE * SLAB_PRIOR,
        )  # fmt: skip
        blocks = np.array_split(data, 1 + len(data) // MOST_CANDIDATES)
        self.squares = np.hstack([precisions @ (block**2).T for block in blocks])
        # Half of the chains start with no background, and half with one that explains all it can.
        alone = model.level_weights - model.df / 2 * np.log(self.squares[:, -1])
        room = len(prior.entry_odds) - 1
        self.chains = [
            Chain(np.zeros(room, np.intp), np.ones(room), np.zeros(1, np.intp), np.array([level]))
            for level in [0, alone.argmax()] * (N_CHAINS // 2)
        ]
        self.rng = np.random.default_rng(0)

    @property
    def size(self) -> float:
        """The mean number of effects."""
        return float(np.mean([chain.size[0] for chain in self.chains]))

    def advance(self, n_draws: int, is_bold: bool = False) -> Posterior:
        """Survey all the columns, and run every chain on the candidates."""
        model, odds = self.model, self.model.entry_odds
        if is_bold:
            odds = np.maximum(odds, odds[min(BOLD_SIZE, len(odds) // 3)])
        candidates, omitted = self._survey(model._replace(entry_odds=odds))
        # Integrating out the unseen effects of the other columns raises the odds of each of these.
        model = model._replace(
            data=model.data[np.append(candidates, -1)],
            counts=model.counts[candidates],
            entry_odds=odds / (1 - omitted),
        )
        grams = np.empty((len(self.ratios), len(model.data) + 1, len(model.data)))
        known, steps = np.zeros(grams.shape[:2], bool), 6 + int(self.size)
        draws = np.full((N_CHAINS, n_draws, len(odds)), -1, np.intp)
        for chain, rows in zip(self.chains, draws):
            members, size = chain.members, chain.size
            members[: size[0]] = np.searchsorted(candidates, members[: size[0]])
            run(model, chain, grams, known, steps, not is_bold, rows, self.rng)
            members[: size[0]] = candidates[members[: size[0]]]
        return self._gather(np.vstack(list(draws)), candidates)

    def rescue_strays(self) -> None:
        """Few effects and a background, or many and none: a chain seldom crosses by itself."""
        masses = np.array([log_mass(self.model, chain) for chain in self.chains])
        is_good = masses > masses.max() - HOPELESS
        for stray, good in zip(np.flatnonzero(~is_good), np.resize(is_good.nonzero(), N_CHAINS)):
            self.chains[stray] = Chain(*(part.copy() for part in self.chains[good]))

    def _survey(self, model: Model) -> tuple[Indices, float]:
        """The candidates, and the share of effects that the other columns would hold."""
        pairs = [
            log_odds(model, chain, gram, self.squares[chain.level[0]])
            for chain, gram in zip(self.chains, member_grams(model, self.chains))
        ]
        joins, swaps = np.stack(pairs, axis=1)
        merit = np.maximum(joins - np.log(LEAST_TO_JOIN), swaps - np.log(LEAST_TO_REPLACE)).max(0)
        for chain in self.chains:
            merit[chain.members[: chain.size[0]]] = np.inf
        count = max(min(np.sum(merit > 0), MOST_CANDIDATES), np.isposinf(merit).sum(), 1)
        best, rest = np.split(np.argsort(-merit, kind="stable"), [count])
        unseen = np.exp(np.minimum(joins[:, rest], 0.0)).sum(axis=1).mean()
        share = min(unseen / (self.size + PRIOR_EFFECTS), MOST_OMITTED)
        ratios = self.ratios[[chain.level[0] for chain in self.chains]]
        return np.sort(best), float(np.mean(share / (1 + ratios / TAKES_OVER)))

    def _gather(self, draws: Indices, candidates: Indices) -> Posterior:
        members, ratios = draws[:, :-1], self.ratios[draws[:, -1]]
        held = members >= 0
        seen, place = np.unique(members[held], return_inverse=True)
        masks = np.zeros((len(members), len(seen)), bool)
        masks[held.nonzero()[0], place] = True
        return Posterior(candidates[seen], masks, float(np.median(ratios)))
