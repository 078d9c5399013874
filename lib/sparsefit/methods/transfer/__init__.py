"""Transfer learning: a small target study borrows from related sources."""

from sparsefit.methods.transfer.estimator import TransLasso, TransLassoClassifier

__all__ = ["TransLasso", "TransLassoClassifier"]
