"""Ridge logistic regression, calibrated on families that each fit has not seen."""

import numpy as np

from refold.events.base import Record

RIDGES = (1.0, 10.0, 100.0)  # on standardised features
FOLDS = 5
_SLIGHT = 0.01  # a penalty that only keeps a coefficient finite


class _Fit(Record, frozen=True):
    intercept: float
    coefficients: np.ndarray
    loss: float


def fit_calibrated(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, family: np.ndarray
) -> tuple[float, list[float]]:
    """The intercept, and a coefficient for each column of `x`. Families are numbered from 0.

    The ridge and Platt's scaling are both chosen on out-of-fold scores. Where those do not rise with the
    outcome, nothing was learned that carries over, and the model is a constant.
    """
    mean, spread = x.mean(axis=0), np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    standard = (x - mean) / spread

    def scaling(ridge: float) -> _Fit:
        scores = np.zeros((len(y), 1))
        for fold in np.unique(family % FOLDS):
            held = family % FOLDS == fold
            # Without the intercept: a fold's own falls as its outcomes rise, which would hide any skill.
            scores[held, 0] = (
                standard[held] @ _fit(standard[~held], y[~held], weights[~held], ridge).coefficients
            )
        return _fit(scores, y, weights, _SLIGHT)

    rising = {ridge: fit for ridge in RIDGES if (fit := scaling(ridge)).coefficients[0] > 0}
    if not rising:
        return _fit(x[:, :0], y, weights, _SLIGHT).intercept, [0.0] * x.shape[1]
    ridge, platt = min(rising.items(), key=lambda pair: pair[1].loss)
    coefficients = platt.coefficients[0] * _fit(standard, y, weights, ridge).coefficients / spread
    return float(platt.intercept - coefficients @ mean), (coefficients + 0.0).tolist()


def _fit(x: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float) -> _Fit:
    from scipy.optimize import minimize  # slow to import, and a selective run needs only the result
    from scipy.special import expit

    design = np.column_stack((np.ones(len(y)), x))
    penalty = np.array([_SLIGHT] + [ridge] * x.shape[1])

    def loss(beta: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ beta
        misfit = weights @ (np.logaddexp(0, logits) - y * logits)
        return misfit + penalty @ beta**2 / 2, design.T @ (weights * (expit(logits) - y)) + penalty * beta

    def curvature(beta: np.ndarray) -> np.ndarray:
        chance = expit(design @ beta)
        hessian: np.ndarray = (design.T * (weights * chance * (1 - chance))) @ design + np.diag(penalty)
        return hessian

    best = minimize(loss, np.zeros(design.shape[1]), jac=True, hess=curvature, method="trust-exact")
    return _Fit(float(best.x[0]), best.x[1:], float(best.fun))
