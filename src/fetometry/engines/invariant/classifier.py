"""Standardised descriptors to scores: a linear SVM for every window, a kernel SVM for the best."""

from typing import NamedTuple

import numpy as np

from fetometry.model.geometry import Floats

_DEVIATION_FLOOR = 1e-9


class LinearSvm(NamedTuple):
    """The standardisation is folded into the weights."""

    weights: Floats
    bias: Floats

    def score_map(self, dense: Floats) -> Floats:
        scores: Floats = np.tensordot(self.weights, dense, 1) + self.bias
        return scores


class KernelSvm(NamedTuple):
    mean: Floats
    gain: Floats
    """Standardises a feature and applies the Gaussian kernel's width."""
    supports: Floats
    coefficients: Floats
    intercept: Floats

    def scores(self, descriptors: Floats) -> Floats:
        points = (descriptors - self.mean) * self.gain
        # Minus the squared distance to each support, expanded so that it is one matrix product.
        exponents = 2 * points @ self.supports.T
        exponents -= np.einsum("ij,ij->i", self.supports, self.supports)
        exponents -= np.einsum("ij,ij->i", points, points)[:, None]
        scores: Floats = np.exp(exponents, out=exponents) @ self.coefficients + self.intercept
        return scores


def _standardised(
    positives: Floats, negatives: Floats
) -> tuple[Floats, np.ndarray, Floats, Floats]:
    """All the samples standardised; which are positive; and each feature's mean and deviation."""
    samples = np.concatenate([positives, negatives])
    is_positive = np.arange(len(samples)) < len(positives)
    mean = samples.mean(axis=0)
    deviation = samples.std(axis=0) + _DEVIATION_FLOOR
    return (samples - mean) / deviation, is_positive, mean, deviation


def fit_linear(positives: Floats, negatives: Floats, cost: float = 0.01) -> LinearSvm:
    from sklearn.svm import LinearSVC

    samples, classes, mean, deviation = _standardised(positives, negatives)
    svm = LinearSVC(C=cost, class_weight="balanced", dual=False, tol=1e-3).fit(samples, classes)
    weights = svm.coef_[0] / deviation
    bias = svm.intercept_ - weights @ mean
    return LinearSvm(weights.astype(np.float32), bias.astype(np.float32))


def fit_kernel(
    positives: Floats, negatives: Floats, cost: float = 3.0, width: float = 0.7
) -> KernelSvm:
    """`width` is the kernel's gamma times the number of features."""
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.svm import SVC

    samples, classes, mean, deviation = _standardised(positives, negatives)
    gain = (width / samples.shape[1]) ** 0.5
    samples *= gain
    # One matrix product gives the whole kernel many times faster than libsvm's own loop.
    likenesses = rbf_kernel(samples, gamma=1)
    svm = SVC(C=cost, kernel="precomputed", tol=0.01).fit(likenesses, classes)
    return KernelSvm(
        mean=np.asarray(mean, np.float32),
        gain=np.asarray(gain / deviation, np.float32),
        supports=np.asarray(samples[svm.support_], np.float32),
        coefficients=np.asarray(svm.dual_coef_[0], np.float32),
        intercept=np.asarray(svm.intercept_, np.float32),
    )
