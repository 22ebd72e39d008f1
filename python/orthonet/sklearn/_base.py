from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from .. import _core
from .._arrays import Array, Path
from .._frames import as_table, column_names, declared_categories, has_names, is_frame, to_native
from .._loading import load
from .._model import Model
from .._progress import Watcher, watching
from ._conventions import RandomState, seed_of, weights_of

if TYPE_CHECKING:
    from typing_extensions import Self

Columns = Sequence[str | int]

PARAMETERS = """

    Parameters
    ----------
    hidden_layer_sizes : tuple of int, optional
        The last is the number of features. Like every parameter left as None, it is chosen from
        the size and kind of the data.
    activation : {"relu", "elu", "tanh", "logistic", "identity"}, optional
    layer : {"dense", "butterfly"}
        A butterfly layer has O(N log N) weights. Unless the sizes are given, a narrow dense layer
        follows the last one.
    n_networks : int, optional
        How many networks stand side by side under the one head.
    orthogonality_weight : float, optional
        w in the loss (1 - w) L - w measure.
    measure : {"covariance", "correlation"}, optional
        The form that is rewarded. "correlation" is the default, and "covariance" the paper's.
    solver : {"adam", "sgd"}, optional
    learning_rate : {"constant", "linear", "cosine"}, optional
        The schedule.
    learning_rate_init, momentum, weight_decay, dropout : float, optional
    max_iter : int, optional
        The number of epochs. The best by validation is kept.
    batch_size : int, optional
    validation_fraction : float, optional
        With 0, every row trains and the last epoch is kept.
    n_iter_no_change : int, optional
        Stop after this many epochs without a lower validation loss.
    head : {"projection", "trained", "featurewise"}, optional
        By default the projection, unless a classifier's trained head is clearly better.
    ridge : float, optional
        Of the projection, as a share of the features' mean variance.
    keep_rotation : bool, optional
        Whether to store what `transform` needs. By default very wide models do not.
    categorical_features, numeric_features, ignored_features : list of str or int
        Overrule the guesses about columns, by name or by index.
    scaling : {"per_column", "shared"}, optional
        "shared" suits pixels and other like-scaled numbers.
    warm_start : bool
        Whether `fit` trains the present model further.
    verbose : bool or callable
        True draws a progress bar; a function is called with each `orthonet.Progress`.
    random_state : int or RandomState, optional
        One seed gives one model, whatever the number of threads.

    Attributes
    ----------
    model_ : orthonet.Model
    report_ : dict
        The validation score beside a baseline, and the measures.
    columns_ : dict
        How each input column was taken.
    loss_curve_, validation_loss_curve_, measure_curve_ : ndarray
        After each epoch, through all warm starts. `model_.history` has more.
    n_iter_ : int
        The epochs of the last call.
"""


class OrthoEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """What the classifier and the regressor share: all but their targets."""

    _task: str
    model_: Model
    n_features_in_: int

    def __init__(
        self,
        hidden_layer_sizes: Sequence[int] | int | None = None,
        activation: str | None = None,
        *,
        layer: str = "dense",
        n_networks: int | None = None,
        orthogonality_weight: float | None = None,
        measure: str | None = None,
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
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.layer = layer
        self.n_networks = n_networks
        self.orthogonality_weight = orthogonality_weight
        self.measure = measure
        self.solver = solver
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.momentum = momentum
        self.weight_decay = weight_decay
        self.dropout = dropout
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.head = head
        self.ridge = ridge
        self.keep_rotation = keep_rotation
        self.categorical_features = categorical_features
        self.numeric_features = numeric_features
        self.ignored_features = ignored_features
        self.scaling = scaling
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _table(self, X: Any) -> Any:
        if not is_frame(X):
            check_array(X, dtype=None, ensure_all_finite=False, estimator=self, input_name="X")
        return as_table(X)

    def _known_table(self, X: Any) -> Any:
        """Checks `X` against what was fitted. Named columns are left to the model to find."""
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f"
        # scikit-learn's checks take far longer than the prediction of a row.
        if is_plain and hasattr(self, "model_") and X.shape[1] == self.n_features_in_:
            return X
        check_is_fitted(self)
        table = self._table(X)
        if not (has_names(table) and hasattr(self, "feature_names_in_")):
            validate_data(self, table, reset=False, skip_check_array=True)
        return table

    def _options(self, table: Any) -> dict[str, Any]:
        options: dict[str, Any] = self.get_params(deep=False)
        if self.hidden_layer_sizes is not None:
            options["hidden_layer_sizes"] = np.atleast_1d(self.hidden_layer_sizes).tolist()
        if self.batch_size == "auto":
            options["batch_size"] = None
        for key in ("categorical_features", "numeric_features", "ignored_features"):
            options[key] = _named(options[key], column_names(table), key)
        chosen = {*options["numeric_features"], *options["ignored_features"]}
        options["categorical_features"] += [
            c for c in declared_categories(table) if c not in chosen
        ]
        return {**options, "task": self._task, "seed": seed_of(self.random_state)}

    def _train(
        self,
        X: Any,
        targets: _core.Frame,
        sample_weight: Any,
        *,
        resumes: bool,
        incremental: bool = False,
        classes: Array | None = None,
    ) -> None:
        table = self._known_table(X) if resumes else self._table(X)
        options = self._options(table)
        options["sample_weight"] = weights_of(sample_weight, table.shape[0])
        if incremental:
            options |= {"incremental": True, "max_iter": None, "validation_fraction": None}
        if resumes:
            start, rows = self.model_._core, self.model_._native(table)
        else:
            texts = {*options["categorical_features"], *options["ignored_features"]}
            start, rows = None, to_native(table, texts)
        with watching(self.verbose) as callback:
            core = _core.train(start, rows, targets, {**options, "progress": callback})

        before = len(self.loss_curve_) if resumes else 0
        if not resumes:
            validate_data(self, table, skip_check_array=True)
        self._adopt(Model(core, classes))
        self.n_iter_ = len(self.loss_curve_) - before

    def _adopt(self, model: Model) -> None:
        self.model_ = model
        self.report_ = model.report
        self.columns_ = model.columns
        history = model.history
        self.loss_curve_: Array = history["loss"]
        self.validation_loss_curve_ = history["validation_loss"]
        self.measure_curve_ = history["measure"]
        self._n_features_out = len(model.feature_variances)

    def predict(self, X: Any) -> Array:
        """Columns are matched by name, so their order and any extra ones do not matter."""
        table = self._known_table(X)
        return self.model_.predict(table)

    def transform(self, X: Any) -> Array:
        """The orthogonal features, by falling variance."""
        table = self._known_table(X)
        return self.model_.transform(table)

    def solve_head(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the last layer again on these rows: one pass, and no training."""
        table = self._known_table(X)
        self._adopt(self.model_.solve_head(table, y, sample_weight, ridge=self.ridge))
        return self

    def save(self, path: Path) -> None:
        """Write the .safetensors file that `load` and the orthonet program read."""
        check_is_fitted(self)
        self.model_.save(path)

    @classmethod
    def load(cls, path: Path, **parameters: Any) -> Self:
        """A fitted estimator from a model file. `parameters` apply to any further training."""
        model = load(path)
        if not isinstance(model, Model) or model.task != cls._task:
            raise ValueError(f"{path} holds {model!r}, not a model for {cls._task}")
        estimator = cls(**parameters)
        estimator._adopt(model)
        names = list(model.columns)
        estimator.n_features_in_ = len(names)
        if names != column_names(np.empty((0, len(names)))):
            estimator.feature_names_in_ = np.array(names, dtype=object)
        return estimator


def _named(columns: Columns | None, names: list[str], parameter: str) -> list[str]:
    given = np.array([] if columns is None else columns, dtype=object).ravel().tolist()
    if given and all(isinstance(column, bool) for column in given) and len(given) == len(names):
        return [name for name, is_chosen in zip(names, given, strict=True) if is_chosen]
    try:
        return [column if isinstance(column, str) else names[column] for column in given]
    except (IndexError, TypeError):
        raise ValueError(f"{parameter} is {columns}, but X has {len(names)} columns") from None
