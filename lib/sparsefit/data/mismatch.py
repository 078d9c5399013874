"""Moments from marginal statistics and a correlation matrix that does not quite belong to them.

Along an eigenvector of the true matrix, with eigenvalue l, the statistics have noise of variance l.
A wrong matrix adds noise, most of all where l is tiny, and a fit would read that as huge effects.
So the variance is estimated as a function of l, and each direction is weighted by what it is worth.
That is generalised least squares, whose moments are those of some data with the same effects.
"""

import warnings

import numpy as np
from scipy import linalg

from sparsefit.data.correlations import completed, denoised
from sparsefit.data.schema import Schema
from sparsefit.solver.arrays import Floats, Indices, inverse
from sparsefit.solver.rank import independent

#: A matrix is doubted if that lowers the deviance by so much. One that could be the study's own
#: takes the second amount, which chance reaches about once in a hundred times.
DOUBT, STRONG_DOUBT = 8.0, 12.0

#: Errors in correlations have heavy tails, so their variances count this many times: that in thin
#: directions, and that of the entries which were filled in or cleaned.
THIN_CAUTION, ENTRY_CAUTION = 3.0, 2.0

FLIPPED = 6.0  # Standard errors, which leave room for heavy tails.
THIN = 0.1  # An eigenvalue below this rests on a few rows that differ.
LEAST_WEIGHT = 0.02  # A direction that is worth less is left out.
MOST_DIRECTIONS = 0.9  # Times the rows. More would leave no residual to show the noise.
MOST_SIGNALS, ROUNDS, STEPS = 100, 3, 200
ROUNDING = 1e-9


class Rotated:
    """The statistics along the eigenvectors of a matrix, and a model of their variances.

    Attributes
    ----------
    shapes, sizes : arrays of shape (4, p) and (4,)
        Their product is the variance. Its parts grow like l squared, for a background of tiny
        effects; like l, for the noise; and not at all or like the root of l, for a wrong matrix.
    residuals : array of shape (p,)
        What the effects that stand out leave of z.
    count, cost : int and float
        The number of those effects, and the deviance with a price for each.
    """

    def __init__(self, scores: Floats, R: Floats) -> None:
        values, self.vectors = linalg.eigh(R, driver="evd", check_finite=False)
        self.z, self.least = scores @ self.vectors, values[0]
        self.values = values * independent(values)
        self.shapes = (abs(values) + 1e-3 * ROUNDING) ** np.array([[2], [1], [0], [0.5]])
        self.price, self.residuals = 2 * np.log(max(len(R), 20)), self.z
        for turn in range(ROUNDS):
            self.sizes = _fit_variances(self.residuals, self.shapes)[0]
            self.sizes[0] *= turn > 0  # At first the effects themselves pass for a background.
            self.residuals, self.count = self._without_signals(self.sizes @ self.shapes + ROUNDING)
        self.sizes, deviance = _fit_variances(self.residuals, self.shapes)
        self.cost = deviance + self.price * self.count

    def is_possible(self, n: float) -> bool:
        """Whether n rows could have given both the matrix and z."""
        explained = self.z**2 @ inverse(self.values) / n
        return max(-self.least, explained - 1, *self.z[self.values == 0] ** 2) <= ROUNDING

    def errors(self, noise: float, doubt: float) -> tuple[float, Floats]:
        """The level of the noise, if it clearly exceeds this one, and any clear excess over it."""
        rows = (self.values > 0) | (self.z**2 > ROUNDING)
        z, shapes = self.residuals[rows], self.shapes[:, rows]
        fits = [
            _fit_variances(z, shapes[:k], most)
            for k, most in [(2, noise), (3, noise), (4, noise), (4, np.inf)]
        ]
        deviances = np.array([deviance for _, deviance in fits])
        if deviances[0] - deviances[-1] < doubt:
            return 0.0, np.zeros(len(self.z))
        # Among a few columns that all matter, no effect stands out, and all could pass for errors.
        sizes = fits[-1 if self.count else np.argmin(deviances + 2 * np.arange(4))][0]
        return sizes[1], sizes[2:] @ self.shapes[2 : len(sizes)]

    def flipped(self) -> Indices:
        """The columns whose z the others predict well, but with the opposite sign."""
        precisions = 1 / (self.sizes @ self.shapes + self.values + THIN / 10)
        root = np.sqrt(self.vectors**2 @ precisions)
        surprise = self.vectors @ (precisions * self.z) / root
        mended = surprise - 2 * root * (self.vectors @ self.z)
        return np.flatnonzero(abs(surprise) > FLIPPED + 2 * abs(mended))

    def _without_signals(self, variances: Floats) -> tuple[Floats, int]:
        """Forward selection. Returns the residuals, and the number of effects."""
        X, y = self.vectors * (self.values / np.sqrt(variances)), self.z / np.sqrt(variances)
        squares, products = np.vecdot(X, X), X @ y
        floor, basis = 1e-6 * squares, np.empty((0, len(y)))
        for _ in range(min(int(np.count_nonzero(self.values)) // 4, MOST_SIGNALS)):
            gains = products**2 * inverse(squares * (squares > floor))
            if gains[best := gains.argmax()] < self.price:
                break
            new = X[best] - basis @ X[best] @ basis
            new /= np.linalg.norm(new)
            loadings, basis = X @ new, np.vstack([basis, new])
            squares, products = squares - loadings**2, products - loadings * (new @ y)
        return (y - basis @ y @ basis) * np.sqrt(variances), len(basis)


def reconcile(
    r: Floats, R: Floats, n: float, error: float, schema: Schema
) -> tuple[Floats, Floats, float, float]:
    """The mean products X'X, X'y and y'y, and the part of the residual that is R's doing.

    r and R are the correlations with y and among the columns. ``error`` is the variance of the
    error in an entry of R, as far as it is known.
    """
    fit, own = _likeliest(n**0.5 * r, R, n, error / ENTRY_CAUTION)  # It is known.
    # An error in R, times the effects, is noise in every direction, and part of what z explains.
    worth = inverse(fit.values + THIN) * (fit.values > 0)
    signal = max(worth @ (fit.z**2 - fit.values), 0.0) / (1 + own * worth @ fit.values)
    least = 1 + ENTRY_CAUTION * signal * own
    may_be_exact = not own and fit.is_possible(n)
    level, excess = fit.errors(least, STRONG_DOUBT if may_be_exact else DOUBT)
    if may_be_exact and not excess.any():
        return R, r, 1.0, 0.0
    if len(flipped := fit.flipped()):
        warnings.warn(
            f"z has the opposite sign to what the correlations imply in {len(flipped)} column(s), "
            f"such as {schema.name(flipped[0])}. Check that both count the same allele or level.",
            stacklevel=3,
        )
    excess *= 1 + (THIN_CAUTION - 1) * THIN / (THIN + fit.values)
    variances = np.maximum(level * fit.values + excess, least * fit.values) + ROUNDING
    weights = fit.values / variances
    noise = 1 / weights.max()
    kept = (weights := weights * noise) > LEAST_WEIGHT
    kept[: -int(MOST_DIRECTIONS * n)] = False
    weights, values = weights[kept], fit.values[kept]
    root = fit.vectors[:, kept] * np.sqrt(values * weights)
    y = fit.z[kept] * np.sqrt(weights / values)
    residual = noise * (1 - len(y) / n)
    yy = max(y @ y / n + residual, 1.0)
    return root @ root.T, root @ y / n**0.5, yy, min(yy - 1, residual)


def _likeliest(z: Floats, R: Floats, n: float, error: float) -> tuple[Rotated, float]:
    """The version of R that accounts best for z, and the variance of the error in its entries."""
    fit = Rotated(z, R)
    if (filled := completed(R, abs(z) + abs(R @ z) / np.pi)) is not None:
        other, doubt = Rotated(z, filled[0]), STRONG_DOUBT * (fit.is_possible(n) and not error)
        if fit.least < -ROUNDING or other.cost < fit.cost - doubt:  # Or else the zeros are true.
            return other, error + filled[1] + ROUNDING
    elif (cleaned := denoised(R)) is not None:
        other = Rotated(z, cleaned[0])
        if other.cost < fit.cost - STRONG_DOUBT:  # Few errors are left, each beside one effect.
            return other, cleaned[1] / (other.count or len(z))
    return fit, error


def _fit_variances(z: Floats, shapes: Floats, most_noise: float = np.inf) -> tuple[Floats, float]:
    """The likeliest sizes of the shapes, by multiplicative updates, and the deviance."""
    squares = z**2 + ROUNDING
    sizes = squares.mean() / shapes.mean(axis=1) / len(shapes)
    for _ in range(STEPS):
        precisions = 1 / (sizes @ shapes + ROUNDING)
        sizes *= np.sqrt(shapes @ (squares * precisions**2) / (shapes @ precisions))
        sizes[1] = min(sizes[1], most_noise)
    variances = sizes @ shapes + ROUNDING
    return sizes, float(np.sum(np.log(variances) + squares / variances))
