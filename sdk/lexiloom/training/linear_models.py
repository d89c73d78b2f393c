"""scikit-learn's linear classifiers, fitted and reduced to plain arrays. `eval` and the method `probe` share this."""

import warnings
from typing import Any

import numpy as np

from lexiloom.base.arrays import Floats, Ints
from lexiloom.base.threads import run_watched


def linear_weights(fitted: Any, labels: int) -> tuple[Floats, Floats]:
    """The weights and the bias, with a column for each label. One that the rows lacked never comes first."""
    coefficients, intercepts = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:  # One score stands for both labels.
        coefficients, intercepts = (np.concatenate([-part, part]) / 2 for part in (coefficients, intercepts))
    weights, bias = np.zeros((coefficients.shape[1], labels), np.float32), np.full(labels, -1e3, np.float32)
    weights[:, fitted.classes_], bias[fitted.classes_] = coefficients.T, intercepts
    return weights, bias


def logistic_regression(features: Floats, label_ids: Ints, labels: int, c: float = 1.0) -> tuple[Floats, Floats]:
    """Fit on standardised features. The scores of new rows are `features @ weights + bias`, with no more scaling."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    scaler, solver = StandardScaler(), LogisticRegression(alpha=1 / c, max_iter=1000)
    # The solver's products are small, and numpy's and scipy's pools of threads would spin against each other.
    with threadpool_limits(1, "blas"), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        run_watched("Fitting the probe", lambda: solver.fit(scaler.fit_transform(features), label_ids))
    solver.coef_ = solver.coef_ / scaler.scale_
    solver.intercept_ = solver.intercept_ - solver.coef_ @ scaler.mean_
    return linear_weights(solver, labels)
