"""What a chain cannot see from its short list: all the other columns, and the other chains."""

import numpy as np

from sparsefit.methods.slope.discovery.sampler import Chain, Model
from sparsefit.methods.slope.discovery.spectrum import LEAST_NOISE
from sparsefit.solver.arrays import Floats

#: A column stands in for a member if lifting the member raises its log odds by this much.
STANDS_IN = 2.0

#: About the log of the number of likely states that each member opens up, by moving or leaving.
ENTROPY_PER_MEMBER = 1.0


def member_grams(model: Model, chains: list[Chain]) -> list[Floats]:
    """For each chain, the products of its members and y with all the columns and y."""
    blocks = [
        model.data[np.append(chain.members[: chain.size[0]], -1)] * model.precisions[chain.level[0]]
        for chain in chains
    ]
    return np.split(np.vstack(blocks) @ model.data.T, np.cumsum([len(b) for b in blocks[:-1]]))


def log_odds(model: Model, chain: Chain, gram: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Each column's log odds of joining a chain's members, and of replacing one of them."""
    k = chain.size[0]
    members, slabs = chain.members[:k], chain.slabs[:k]
    inverse = np.linalg.inv(gram[:k, members] + np.diag(1 / slabs))
    coefs = inverse @ gram[:k]
    # Row m of what follows is with member m lifted, and the last row with none.
    lifted = np.vstack([coefs / np.sqrt(inverse.diagonal())[:, None], np.zeros(len(squares))])
    squares = squares - np.vecdot(coefs.T, gram[:k].T) + lifted**2
    products = gram[k] - coefs[:, -1] @ gram[:k] + lifted[:, -1:] * lifted
    slab = np.append(slabs, model.slabs[0])[:, None]
    spread = 1 + slab * np.maximum(squares[:, :-1], 0.0)
    left = np.maximum(1 - slab / products[:, -1:] * products[:, :-1] ** 2 / spread, 1e-15)
    odds = np.log(model.counts * model.entry_odds[k] / np.sqrt(spread))
    odds -= model.df / 2 * np.log(left)
    swaps = odds[:k] - np.logaddexp(odds[np.arange(k), members], 0.0)[:, None]
    return odds[k], swaps.max(axis=0, where=odds[:k] > odds[k] + STANDS_IN, initial=-np.inf)


def log_mass(model: Model, chain: Chain) -> float:
    """Roughly, the log posterior probability of the region that a chain is in.

    It is that of the chain's state without the members that lower it, and an allowance for the
    states nearby.
    """
    k, level = chain.size[0], chain.level[0]
    members, slabs, held = chain.members[:k], chain.slabs[:k], np.arange(k)
    rows = model.data[np.append(members, -1)]
    gram = rows * model.precisions[level] @ rows.T
    inverse = np.linalg.inv(gram[:k, :k] + np.diag(1 / slabs))
    effects, own = inverse @ gram[k, :k], np.log(model.counts[members] / np.sqrt(slabs))
    rss = max(gram[k, k] - effects @ gram[k, :k], LEAST_NOISE * gram[k, k])
    total = model.level_weights[level] + np.log(model.entry_odds[:k]).sum() + own.sum()
    total += 0.5 * (np.linalg.slogdet(inverse)[1] - model.df * np.log(rss))
    while len(held):
        variances = inverse.diagonal()[held]
        losses = effects[held] ** 2 / variances
        odds = own[held] + 0.5 * (np.log(variances) + model.df * np.log1p(losses / rss))
        m = odds.argmin()
        if (gain := -odds[m] - np.log(model.entry_odds[len(held) - 1])) < 0:
            break
        sweep = inverse[held[m]] / variances[m]
        effects -= effects[held[m]] * sweep
        inverse -= np.outer(inverse[held[m]], sweep)
        total, rss, held = total + gain, rss + losses[m], np.delete(held, m)
    return float(total + ENTROPY_PER_MEMBER * k)
