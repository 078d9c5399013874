"""The losses, by the name that ``family`` takes."""

from sparsefit.solver.losses.base import Loss
from sparsefit.solver.losses.binomial import Binomial
from sparsefit.solver.losses.gaussian import Gaussian
from sparsefit.solver.losses.poisson import Poisson

LOSSES: dict[str, type[Loss]] = {loss.name: loss for loss in (Gaussian, Binomial, Poisson)}
