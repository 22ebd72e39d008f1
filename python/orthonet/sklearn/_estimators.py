from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from .. import _core
from .._arrays import Array, as_flat
from .._frames import has_names
from .._model import Model, numbers_frame
from .._progress import Watcher
from ._base import PARAMETERS, Columns, OrthoEstimator
from ._conventions import RandomState

if TYPE_CHECKING:
    from typing_extensions import Self


class OrthoClassifier(ClassifierMixin, OrthoEstimator):
    """A neural classifier with orthogonal features and a last layer solved by projection.

    It takes arrays, and raw pandas or polars frames with text, dates and missing values. Beside the
    parameters below, it has `class_weight` (a dict, or "balanced") and `label_smoothing`.
    """

    __doc__ = f"{__doc__}{PARAMETERS}"
    _task = "classification"

    # scikit-learn reads an estimator's parameters from this signature, so it repeats the base's.
    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int | None = None,
        activation: str | None = None,
        *,
        layer: str = "dense",
        n_networks: int | None = None,
        orthogonality_weight: float | None = None,
        measure: str | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        label_smoothing: float | None = None,
        solver: str | None = None,
        learning_rate: str | None = None,
        learning_rate_init: float | None = None,
        momentum: float | None = None,
        weight_decay: float | None = None,
        dropout: float | None = None,
        max_iter: int | None = None,
        batch_size: int | str | None = None,
        validation_fraction: float | None = None,
        n_iter_no_change: int | None = None,
        head: str | None = None,
        ridge: float | None = None,
        keep_rotation: bool | None = None,
        categorical_features: Columns | None = None,
        numeric_features: Columns | None = None,
        ignored_features: Columns | None = None,
        scaling: str | None = None,
        warm_start: bool = False,
        verbose: Watcher = False,
        random_state: RandomState = None,
    ) -> None:
        for name, value in locals().copy().items():
            if value is not self:
                setattr(self, name, value)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        resumes = self.warm_start and hasattr(self, "model_")
        return self._fit(X, y, sample_weight, self.classes_ if resumes else None, resumes, False)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call needs `classes`, and fixes the encoder."""
        resumes = hasattr(self, "model_")
        if classes is None and not resumes:
            raise ValueError("classes must be passed on the first call to partial_fit")
        if classes is not None and resumes and set(np.unique(classes)) != set(self.classes_):
            raise ValueError(f"classes={classes!r} differs from those so far, {self.classes_!r}")
        known = self.classes_ if resumes else np.unique(classes)
        return self._fit(X, y, sample_weight, known, resumes, True)

    def _fit(
        self, X: Any, y: Any, weights: Any, classes: Array | None, resumes: bool, incremental: bool
    ) -> Self:
        name = self.model_.target_names[0] if resumes else _target_names(y, 1)[0]
        labels = column_or_1d(_checked(self, y, None), warn=True)
        check_classification_targets(labels)
        present, indices = np.unique(labels, return_inverse=True)
        classes = present if classes is None else classes
        places = {label: place for place, label in enumerate(classes.tolist())}
        if strangers := [label for label in present.tolist() if label not in places]:
            raise ValueError(f"y has the labels {strangers}, which are not among {list(places)}")
        codes = np.take([places[label] for label in present.tolist()], indices)
        targets = _core.Frame()
        targets.add_values(name, as_flat(codes, "y"), False, [str(label) for label in places])
        self._train(X, targets, weights, resumes=resumes, incremental=incremental, classes=classes)
        return self

    def _options(self, table: Any) -> dict[str, Any]:
        options = super()._options(table)
        if isinstance(self.class_weight, Mapping):
            options["class_weight"] = [(str(k), weight) for k, weight in self.class_weight.items()]
        elif self.class_weight == "balanced":
            options |= {"class_weight": None, "balance_classes": True}
        return options

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.classes_: Array = model.classes

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of `classes_`."""
        table = self._known_table(X)
        return self.model_.predict_proba(table)

    def predict_log_proba(self, X: Any) -> Array:
        with np.errstate(divide="ignore"):
            logarithms: Array = np.log(self.predict_proba(X))
        return logarithms


class OrthoRegressor(RegressorMixin, OrthoEstimator):
    """A neural regressor with orthogonal features and a last layer solved by projection.

    It takes arrays, and raw pandas or polars frames with text, dates and missing values. There may
    be several targets, of any scale.
    """

    __doc__ = f"{__doc__}{PARAMETERS}"
    _task = "regression"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit(X, y, sample_weight, self.warm_start and hasattr(self, "model_"), False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One pass over these rows. The first call fixes the encoder."""
        return self._fit(X, y, sample_weight, hasattr(self, "model_"), True)

    def _fit(self, X: Any, y: Any, weights: Any, resumes: bool, incremental: bool) -> Self:
        values = _checked(self, y, np.float64)
        count = 1 if values.ndim == 1 else values.shape[1]
        names = self.model_.target_names if resumes else _target_names(y, count)
        targets = numbers_frame(names, values)
        self._train(X, targets, weights, resumes=resumes, incremental=incremental)
        return self


def _checked(estimator: OrthoEstimator, y: Any, dtype: type | None) -> Array:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    values: Array = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    return values


def _target_names(y: Any, count: int) -> list[str]:
    """Those of a frame or a series, so that the program finds the same columns in a file."""
    if has_names(y) and len(y.columns) == count:
        return list(y.columns)
    name = getattr(y, "name", None)
    if count == 1:
        return [name if name and isinstance(name, str) else "target"]
    return [f"target {index + 1}" for index in range(count)]
