"""The losses, by the name that ``family`` takes."""

from sparsefit.solver.losses.base import Loss
from sparsefit.solver.losses.binomial import Binomial, Proportions
from sparsefit.solver.losses.cox import Cox
from sparsefit.solver.losses.gaussian import Gaussian
from sparsefit.solver.losses.multinomial import Multinomial
from sparsefit.solver.losses.poisson import Poisson

__all__ = ["LOSSES", "Binomial", "Cox", "Gaussian", "Loss", "Multinomial", "Poisson", "Proportions"]

LOSSES: dict[str, type[Loss]] = {
    loss.name: loss for loss in (Gaussian, Binomial, Poisson, Multinomial, Cox)
}
