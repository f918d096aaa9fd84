"""The binormal curve TPR = Φ(a + b Φ⁻¹(FPR)), fitted by maximum likelihood to ordered categories.

Dorfman and Alf (J Math Psychol 1969;6:487). Each run of scores of one class is merged into one category, which does
not change the fit (Metz, Herman and Shen, Stat Med 1998;17:1033). The categories are separated by thresholds t, at
which FPR = Φ(t) and TPR = Φ(a + b t).
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from rocdesk.core.arrays import Floats, Ints
from rocdesk.core.progress import checkpoint
from rocdesk.stats.inference import Estimate
from rocdesk.stats.roc.curve import Ranking, RocCurve, downsample_polyline
from rocdesk.stats.t_intervals import compute_critical_t, compute_small_class_df, compute_t_p_value

_MAX_ITERATIONS = 200
_MAX_STEP_HALVINGS = 40
_SQRT_2PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class BinormalFit:
    """Standard errors are from the observed information; the AUC's interval and P value are on the probit scale.

    They assume independent rows: for clustered data they are None, and `auc.undefined` is "clustered".
    """

    a: float
    b: float
    a_se: float | None
    b_se: float | None
    auc: Estimate

    @property
    def has_hook(self) -> bool:
        """Whether the curve visibly crosses the diagonal, as it does somewhere unless b is 1.

        The mean-to-sigma ratio a / (1 - b) is within ±2 (Hillis and Berbaum, Acad Radiol 2011;18:143).
        """
        return abs(self.a) < 2 * abs(1 - self.b) - 1e-6

    def compute_polyline(self, point_count: int = 400) -> tuple[Floats, Floats]:
        """Return false and true positive rates for plotting, from (0, 0) to (1, 1)."""
        from scipy.special import ndtr

        thresholds = np.concatenate(([-np.inf], _build_threshold_grid(self.a, self.b, point_count // 2), [np.inf]))
        return ndtr(thresholds), ndtr(self.a + self.b * thresholds)


@dataclass(frozen=True)
class BinormalFitFailure:
    """The reason why there is no fit. Two distinct scores are too few for two parameters.

    Data are degenerate if one class has no score strictly inside the range of the other, as in perfect separation.
    A curve of horizontal and vertical segments then fits exactly, and a or b tends to zero or infinity.
    """

    undefined: Literal["too_few_categories", "degenerate", "not_converged"]


def fit_binormal_model(ranking: Ranking, *, level: float = 0.95) -> BinormalFit | BinormalFitFailure:
    solution = _maximize_likelihood(ranking.curve)
    if isinstance(solution, BinormalFitFailure):
        return solution
    if ranking.clusters:
        return BinormalFit(solution.a, solution.b, None, None, Estimate(solution.auc, undefined="clustered"))
    df = compute_small_class_df(ranking.curve.n_positive, ranking.curve.n_negative)
    a_se, b_se = np.sqrt(np.diag(solution.covariance)).tolist()
    return BinormalFit(solution.a, solution.b, a_se, b_se, _estimate_auc(solution, df, level))


def compute_binormal_auc(curve: RocCurve) -> float | BinormalFitFailure:
    """Return only the point estimate of the fitted AUC, which does not depend on clustering."""
    solution = _maximize_likelihood(curve)
    return solution if isinstance(solution, BinormalFitFailure) else solution.auc


def compute_normal_deviates(curve: RocCurve, max_segments: int = 1600) -> tuple[Floats, Floats]:
    """Return Φ⁻¹ of the rates for plotting; a binormal curve is linear in them. Rates of 0 or 1 are omitted."""
    from scipy.special import ndtri

    fpr = curve.fp[curve.corners] / curve.n_negative
    tpr = curve.tp[curve.corners] / curve.n_positive
    is_interior = (fpr > 0) & (fpr < 1) & (tpr > 0) & (tpr < 1)
    return downsample_polyline(ndtri(fpr[is_interior]), ndtri(tpr[is_interior]), max_segments)


@dataclass(frozen=True, eq=False)
class _Solution:
    """The maximum likelihood estimates of a and b, with their covariance matrix."""

    a: float
    b: float
    covariance: Floats

    @property
    def auc(self) -> float:
        """Φ(a / √(1 + b²))."""
        from scipy.special import ndtr

        return float(ndtr(self.a / math.hypot(1, self.b)))


@dataclass(frozen=True, eq=False)
class _NewtonStep:
    """`decrement` is twice the predicted increase in log likelihood. Far from a maximum, `covariance` may be None."""

    a: float
    b: float
    thresholds: Floats
    decrement: float
    covariance: Floats | None


class _ClassLikelihood:
    """The log likelihood of one class, whose `counts` fall between the normal deviates `z`."""

    def __init__(self, counts: Ints, z: Floats) -> None:
        from scipy.special import ndtr

        # Φ(z) - 1 is used for z > 0, so that small probabilities keep their precision in both tails.
        is_upper = z > 0
        signed_tails = np.copysign(ndtr(-np.abs(z)), 0.5 - is_upper)
        probabilities = np.diff(signed_tails, prepend=0, append=0) + np.diff(is_upper, prepend=False, append=True)
        self._counts = counts
        self._z = z
        self._probabilities = np.where(counts > 0, probabilities, 1)
        is_feasible = self._probabilities.min() > 1e-150
        self.log_likelihood = float(counts @ np.log(self._probabilities)) if is_feasible else -math.inf

    def compute_derivatives(self) -> tuple[Floats, Floats, Floats]:
        """Return the gradient in z, and the diagonal and off-diagonal of the tridiagonal information matrix."""
        density = np.exp(-(self._z**2) / 2) / _SQRT_2PI
        weights = self._counts / self._probabilities
        gradient = density * (weights[:-1] - weights[1:])
        weights /= self._probabilities
        diagonal = self._z * gradient + density**2 * (weights[:-1] + weights[1:])
        return gradient, diagonal, -density[:-1] * density[1:] * weights[1:-1]


class _Model:
    """The likelihood of `categories` at one value of the parameters."""

    def __init__(self, categories: RocCurve, a: float, b: float, thresholds: Floats) -> None:
        self.a = a
        self.b = b
        self._categories = categories
        self._thresholds = thresholds
        self._negatives = _ClassLikelihood(categories.negative_counts, thresholds)
        self._positives = _ClassLikelihood(categories.positive_counts, a + b * thresholds)
        self.log_likelihood = self._negatives.log_likelihood + self._positives.log_likelihood

    def compute_newton_step(self) -> _NewtonStep:
        """Return the step. The thresholds' block of the information is tridiagonal, so they are eliminated first.

        Raises LinAlgError if that block is not numerically positive definite.
        """
        from scipy.linalg import solveh_banded

        b = self.b
        design = np.vstack((np.ones(len(self._thresholds)), self._thresholds))
        positive_gradient, positive_diagonal, positive_off_diagonal = self._positives.compute_derivatives()
        negative_gradient, negative_diagonal, negative_off_diagonal = self._negatives.compute_derivatives()
        weighted_design = positive_diagonal * design
        weighted_design[:, :-1] += positive_off_diagonal * design[:, 1:]
        weighted_design[:, 1:] += positive_off_diagonal * design[:, :-1]
        cross_information = b * weighted_design
        cross_information[1] -= positive_gradient
        threshold_gradient = negative_gradient + b * positive_gradient

        bands = np.zeros_like(design)
        bands[0, 1:] = negative_off_diagonal + b * b * positive_off_diagonal
        bands[1] = negative_diagonal + b * b * positive_diagonal
        right_hand_sides = np.vstack((cross_information, threshold_gradient))
        solutions = solveh_banded(bands, right_hand_sides.T, check_finite=False).T
        cross_solution = solutions[:2]
        gradient_solution = solutions[2]

        reduced_gradient = design @ positive_gradient - cross_information @ gradient_solution
        eigenvalues, eigenvectors = np.linalg.eigh(design @ weighted_design.T - cross_information @ cross_solution.T)
        # The likelihood is concave in the thresholds but not in b. Absolute eigenvalues ensure an ascent direction.
        inverse = eigenvectors / np.maximum(np.abs(eigenvalues), 1e-12) @ eigenvectors.T
        parameter_step = inverse @ reduced_gradient
        return _NewtonStep(
            a=float(parameter_step[0]),
            b=float(parameter_step[1]),
            thresholds=gradient_solution - parameter_step @ cross_solution,
            decrement=float(reduced_gradient @ parameter_step + threshold_gradient @ gradient_solution),
            covariance=inverse if eigenvalues.min() > 1e-12 else None,
        )

    def apply_step(self, step: _NewtonStep) -> _Model | None:
        """Halve `step` until the thresholds stay ordered and the likelihood does not decrease; None on failure."""
        for halving_count in range(_MAX_STEP_HALVINGS):
            checkpoint()
            step_size = 0.5**halving_count
            b = self.b + step_size * step.b
            thresholds = self._thresholds + step_size * step.thresholds
            if b > 0 and (thresholds[1:] > thresholds[:-1]).all():
                model = _Model(self._categories, self.a + step_size * step.a, b, thresholds)
                if model.log_likelihood >= self.log_likelihood * (1 + 1e-12):
                    return model
        return None


def _maximize_likelihood(curve: RocCurve) -> _Solution | BinormalFitFailure:
    if len(curve.cutoffs) < 3:
        return BinormalFitFailure("too_few_categories")
    categories = curve.merge_cells(curve.corners)
    if not (
        _has_interior_score(categories.positive_counts, categories.negative_counts)
        and _has_interior_score(categories.negative_counts, categories.positive_counts)
    ):
        return BinormalFitFailure("degenerate")
    model = _build_initial_model(categories)
    for _ in range(_MAX_ITERATIONS):
        checkpoint()
        try:
            step = model.compute_newton_step()
        except np.linalg.LinAlgError:
            break
        if step.decrement < 1e-9 and step.covariance is not None:
            return _Solution(model.a + step.a, model.b + step.b, step.covariance)
        next_model = model.apply_step(step)
        if next_model is None:
            break
        model = next_model
    return BinormalFitFailure("not_converged")


def _has_interior_score(counts: Ints, other_counts: Ints) -> bool:
    """Return whether the class with `counts` has a score strictly inside the range of the other class."""
    other_categories = np.flatnonzero(other_counts)
    return bool(counts[other_categories[0] + 1 : other_categories[-1]].any())


def _build_threshold_grid(a: float, b: float, points_per_class: int) -> Floats:
    """Return thresholds that cover the distributions of both classes."""
    z = np.linspace(-6, 6, points_per_class)
    return np.union1d(z, (z - a) / b)


def _build_initial_model(categories: RocCurve) -> _Model:
    """Fit a line to the normal deviates, with thresholds that reproduce the observed values of tp + fp."""
    from scipy.special import ndtr, ndtri

    tp = categories.tp[1:-1]
    fp = categories.fp[1:-1]
    fpr_deviates = ndtri((fp + 0.5) / (categories.n_negative + 1))
    tpr_deviates = ndtri((tp + 0.5) / (categories.n_positive + 1))
    b = float(np.clip(tpr_deviates.std() / fpr_deviates.std(), 0.3, 3))
    a = float(tpr_deviates.mean() - b * fpr_deviates.mean())
    grid = _build_threshold_grid(a, b, 1000)
    expected_counts = categories.n_negative * ndtr(grid) + categories.n_positive * ndtr(a + b * grid)
    return _Model(categories, a, b, np.interp(tp + fp, expected_counts, grid))


def _estimate_auc(solution: _Solution, df: float | None, level: float) -> Estimate:
    """Return the fitted AUC with its interval, by the delta method on the probit scale."""
    from scipy.special import ndtr

    scale = math.hypot(1, solution.b)
    probit = solution.a / scale
    gradient = np.array([1 / scale, -solution.a * solution.b / scale**3])
    probit_se = math.sqrt(gradient @ solution.covariance @ gradient)
    half_width = compute_critical_t(df, level) * probit_se
    statistic = probit / probit_se
    return Estimate(
        solution.auc,
        se=probit_se * math.exp(-(probit**2) / 2) / _SQRT_2PI,
        ci_low=float(ndtr(probit - half_width)),
        ci_high=float(ndtr(probit + half_width)),
        statistic=statistic,
        p_value=compute_t_p_value(statistic, df),
        method="probit-t" if df else "probit",
    )
