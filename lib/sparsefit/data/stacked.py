"""The design of a model in which each class has its own coefficients."""

import numpy as np
from scipy import sparse

from sparsefit.data.designs import RowDesign
from sparsefit.solver.arrays import Floats, Indices, Matrix, lazy
from sparsefit.solver.copies import Copies, find_copies
from sparsefit.solver.likelihood import StackedLikelihood
from sparsefit.solver.losses import Gaussian, Loss
from sparsefit.solver.rank import square_root
from sparsefit.solver.stack import Stack


class StackedDesign(RowDesign):
    """K copies of a design down a diagonal, never formed: ``k * p + j`` is feature j in class k."""

    def _fit_free(self, loss: Loss, n_obs: float | None, xy: Floats | None) -> None:
        (n, p), K = self.X.shape, len(loss.offset) // len(loss.y)
        parts = Gaussian(np.zeros(n), loss.weights, np.zeros(n)), self.inverse_scale, self.free
        self.features = RowDesign(self.X, *parts, self.center, xy=np.zeros(p))
        self.free, self.weights = Stack.repeating(self.free, K), np.tile(loss.weights, K)
        self.n_classes = K
        super()._fit_free(loss, n_obs, xy)
        # The classes' covariance in the empty model, as a size and a shape.
        means = self.loss.expand(self.null_eta)[2].reshape(K, n)
        covariance = np.diag(means.sum(axis=1)) - means @ (means / means.sum(axis=0)).T
        self.curvature = float(covariance.trace()) / max(K - 1, 1)
        self.coupling = covariance / (self.curvature or 1.0)

    def working_set(self) -> StackedLikelihood:
        return StackedLikelihood(self, self.features)

    def _split(self, columns: Indices) -> tuple[Indices, Indices]:
        """The class and the feature of each column."""
        return np.divmod(columns, len(self.features.xy))

    def _placed(self, rows: Matrix, classes: Indices) -> Matrix:
        """Each row moved along to its class's stretch."""
        rows, (m, n) = sparse.csr_array(rows), rows.shape
        places = rows.indices + n * classes.repeat(np.diff(rows.indptr))
        return sparse.csr_array((rows.data, places, rows.indptr), shape=(m, n * self.n_classes))

    def correlate(self, residuals: Floats) -> Floats:
        by_class = residuals.reshape(len(residuals) * self.n_classes, -1)
        return self.features.correlate(by_class).reshape(len(residuals), -1)

    def block(self, columns: Indices) -> Matrix:
        classes, features = self._split(columns)
        return self._placed(self.features.block(features), classes)

    def loadings(self, columns: Indices) -> Floats:
        classes, features = self._split(columns)
        return self._placed(self.features.loadings(features), classes).toarray()

    def gram(self, columns: Indices) -> Floats:
        """Coupled as the classes are, so that `curvature` times it is the empty model's Hessian."""
        classes, features = self._split(columns)
        used, slots = np.unique(features, return_inverse=True)
        gram = self.features.gram(used)
        return gram[np.ix_(slots, slots)] * self.coupling[np.ix_(classes, classes)]

    def row_products(self, columns: Indices, unit: Floats) -> Floats:
        classes, features = self._split(columns)
        products = np.zeros((len(self.weights), len(self.weights)))
        for k, c in enumerate(square_root(self.coupling).T):
            own = self.features.row_products(features[classes == k], unit[classes == k])
            products[: (size := len(c) * len(own)), :size] += np.kron(np.outer(c, c), own)
        return products

    @lazy
    def copies(self) -> Copies | None:
        K, p = self.n_classes, len(self.features.xy)
        mixed = np.sqrt(np.arange(1.0, K + 1)) @ self.xy.reshape(K, p)
        if (found := find_copies(mixed, self.features.signatures)) is None:
            return None
        return Copies((found.leaders + p * np.arange(K)[:, None]).ravel(), np.tile(found.signs, K))
