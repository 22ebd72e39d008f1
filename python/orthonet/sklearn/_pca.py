from __future__ import annotations

import copy
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .. import _core
from .._arrays import Array, is_dask
from .._learning import gather_moments
from .._moments import Moments
from .._progress import Watcher, watching
from .._transform import Transform
from ._conventions import RandomState, seed_of, weights_of

if TYPE_CHECKING:
    from typing_extensions import Self

_FLOATS = [np.float64, np.float32]


class FastPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Nearly PCA, at the cost of an FFT: `orthonet.decorrelate` with the mean taken off.

    It takes numbers alone, in an array, a frame or a Dask array.

    Parameters
    ----------
    n_components : int or float, optional
        How many outputs to keep, or the share of the variance that they must hold.
    stages : int, optional
        The budget; 2 ceil(log2 N) by default. More come closer to exact PCA.
    whiten : bool
        Scale each output to unit variance.
    shape : (int, int), optional
        The height and width, if each row is a picture.
    warm_start : bool
        Whether `fit` adds its rows to those seen so far, as `partial_fit` does.
    verbose : bool or callable
        True draws a progress bar; a function is called with each `orthonet.Progress`.
    random_state : int or RandomState, optional
        Chooses the rows that are set aside to judge the candidates.

    Attributes
    ----------
    transform_ : orthonet.Transform
        The orthogonal map of the centred rows. `components_` builds its matrix.
    mean_, explained_variance_, explained_variance_ratio_ : ndarray
    moments_ : orthonet.Moments
    report_ : dict
        The coding gain beside exact PCA's and the DCT's.
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        stages: int | None = None,
        whiten: bool = False,
        shape: tuple[int, int] | None = None,
        warm_start: bool = False,
        verbose: Watcher = False,
        random_state: RandomState = 0,
    ) -> None:
        self.n_components = n_components
        self.stages = stages
        self.whiten = whiten
        self.shape = shape
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        return self._fit(X, sample_weight, self.warm_start and hasattr(self, "moments_"))

    def partial_fit(self, X: Any, y: None = None, sample_weight: Any = None) -> Self:
        """Add rows, and search again. To search only once, update an `orthonet.Moments` instead."""
        return self._fit(X, sample_weight, hasattr(self, "moments_"))

    def _checked(self, X: Any, **options: Any) -> Any:
        return validate_data(self, X, dtype=_FLOATS, skip_check_array=is_dask(X), **options)

    def _fit(self, X: Any, sample_weight: Any, resumes: bool) -> Self:
        X = self._checked(X, reset=not resumes, ensure_min_samples=1 if resumes else 2)
        size = X.shape[1]
        count = self.n_components
        is_share = isinstance(count, Real) and 0 < count < 1
        if not (count is None or is_share or (isinstance(count, Integral) and 1 <= count <= size)):
            raise ValueError(
                f"n_components={count!r} must be a share between 0 and 1, "
                f"or from 1 to n_features={size}"
            )
        source = X
        weights = weights_of(sample_weight, X.shape[0])
        if not resumes:
            self._rows_a_weight = _rows_a_weight(weights)
        if weights is not None:
            if is_dask(X):
                raise ValueError("sample_weight is not taken with a Dask array")
            source = Moments(size).update(X, self._rows_a_weight * weights)
        if resumes:
            added = source if isinstance(source, Moments) else Moments.of(X)
            source = copy.copy(self.moments_).merge(added)

        keep = None if count is None or is_share else int(count)
        with watching(self.verbose) as callback:
            gathered = gather_moments(source, seed_of(self.random_state), callback)
            options = {"stages": self.stages, "keep": keep, "shape": self.shape}
            transform = Transform._wrap(_core.decorrelate(gathered, progress=callback, **options))
        moments = Moments(0)
        moments._core = gathered.joined() if isinstance(gathered, _core.SplitMoments) else gathered
        self._adopt(transform, moments, count if is_share else None)
        return self

    def _adopt(self, transform: Transform, moments: Moments, share: float | None) -> None:
        covariance = moments.covariance
        variances = np.maximum(_core.transformed_diagonal(transform._core, covariance), 0)
        ratios = variances / (np.trace(covariance) or 1)
        self.report_ = transform.report
        if share is not None:
            count = min(int(np.searchsorted(np.cumsum(ratios), share)) + 1, len(ratios))
            transform = transform.truncated(count)
        self.transform_ = transform
        self.moments_: Moments = moments
        self.mean_ = moments.mean
        self.n_samples_seen_ = moments.count
        self.n_components_ = self._n_features_out = transform.shape[0]
        unbiased = moments.count / (moments.count - 1)
        self.explained_variance_: Array = unbiased * variances[: self.n_components_]
        self.explained_variance_ratio_ = ratios[: self.n_components_]

    @property
    def components_(self) -> Array:
        return self.transform_.to_dense()

    def _deviations(self) -> Array:
        """An output that holds only rounding is not blown up."""
        variances = self.explained_variance_
        is_live = variances > np.finfo(float).eps * variances.max()
        return np.sqrt(np.where(is_live, variances, 1))

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        Y = self.transform_(self._checked(X, reset=False))
        Y -= self.transform_(self.mean_).astype(Y.dtype)
        if self.whiten:
            Y /= self._deviations().astype(Y.dtype)
        return Y

    def inverse_transform(self, X: Any) -> Array:
        check_is_fitted(self)
        Y = X if is_dask(X) else check_array(X, dtype=_FLOATS)
        rows = self.transform_.inverse(Y * self._deviations().astype(Y.dtype) if self.whiten else Y)
        rows += self.mean_.astype(rows.dtype)
        return rows


def _rows_a_weight(weights: Array | None) -> float:
    """Whole weights count rows. Others are only relative, so they get Kish's effective number."""
    if weights is None or np.array_equal(weights, weights.round()):
        return 1.0
    return abs(float(weights.sum() / (weights @ weights)))
