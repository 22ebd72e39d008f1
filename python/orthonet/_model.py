from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._arrays import Array, Path, Report, as_count, as_flat, as_real
from ._frames import add_column, as_table, column_names, has_names, is_frame, to_native

_ROLES_READ = ("number", "category", "date")


class Model:
    """A trained encoder, networks and head, which need only NumPy to run.

    `load` gives one, and an estimator of `orthonet.sklearn` keeps its own as `model_`. Its methods
    take a frame, whose columns are matched by name, or a matrix. It never changes, and may be used
    from many threads at once.
    """

    def __init__(self, core: _core.Model, classes: Array | None = None) -> None:
        self._core = core
        self._classes = _labels_spelled(core.classes) if classes is None else classes
        self._is_classifier = core.task == "classification"
        roles = {name: role for name, role, _ in core.columns()}
        self._read = {name for name, role in roles.items() if role in _ROLES_READ}
        self._numbers = {name for name, role in roles.items() if role == "number"}

    def _native(self, X: Any) -> _core.Frame | Array:
        table = as_table(X)
        if not is_frame(table) and table.dtype.kind == "f":
            return to_native(table, ())
        names, own = column_names(table), list(self.columns)
        if has_names(table) and self._read and self._read.issubset(names):
            return to_native(table, self._read - self._numbers, self._read)
        if not has_names(table) and len(names) == len(own):
            return to_native(table, set(own) - self._numbers, names=own)
        return to_native(table, set(names) - self._numbers)

    def predict(self, X: Any) -> Array:
        """A label for each row; or a number, or a row of numbers if there are several targets."""
        if self._is_classifier:
            return self._classes.take(self._core.labels(self._native(X)))
        values = self._core.values(self._native(X), False)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, with a column for each of `classes`."""
        return self._core.values(self._native(X), True)

    def transform(self, X: Any) -> Array:
        """The orthogonal features, by falling variance."""
        return self._core.features(self._native(X))

    def raw_features(self, X: Any) -> Array:
        """The last hidden layers' outputs, before the rotation that makes them orthogonal."""
        return self._core.raw_features(self._native(X))

    def unknown_cells(self, X: Any) -> Report:
        """How many cells are "missing", and how many hold a category "unseen" in training."""
        return self._core.unknown_cells(self._native(X))

    def evaluate(self, X: Any, y: ArrayLike) -> Report:
        """The scores on labelled rows, beside those of a trivial baseline."""
        return self._core.evaluate(self._native(X), self._targets(y))

    def column_importances(self, X: Any, y: ArrayLike, seed: int = 0) -> dict[str, float]:
        """How much the error grows when each column is shuffled; largest first."""
        return self._core.importances(self._native(X), self._targets(y), as_count(seed, "the seed"))

    def solve_head(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        ridge: float | None = None,
    ) -> Model:
        """This model with its head solved on these rows instead: one pass, and no training."""
        weights = as_flat(sample_weight, "sample_weight")
        options = {"sample_weight": weights, "ridge": ridge, "progress": None}
        return Model(
            self._core.solve_head(self._native(X), self._targets(y), options), self._classes
        )

    def _targets(self, y: ArrayLike) -> _core.Frame:
        if not self._is_classifier:
            return numbers_frame(self.target_names, y)
        frame = _core.Frame()
        add_column(frame, self.target_names[0], np.asarray(y).ravel(), False, self._core.classes)
        return frame

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return self._core.task

    @property
    def classes(self) -> Array:
        """The labels. From a file they are integers, floats or booleans if all are spelled so."""
        return self._classes.copy()

    @property
    def target_names(self) -> list[str]:
        return self._core.target_names

    @property
    def columns(self) -> dict[str, str]:
        """How each input column was taken, such as "category, 3 levels, 11 missing"."""
        return {name: description for name, _, description in self._core.columns()}

    @property
    def history(self) -> dict[str, Array]:
        """The losses and the measures after each epoch, through all warm starts."""
        return self._core.history()

    @property
    def feature_variances(self) -> Array:
        return self._core.feature_variances()

    @property
    def num_weights(self) -> int:
        """The number that `predict` uses."""
        return self._core.num_weights

    @property
    def report(self) -> Report:
        """What training found, such as the validation score beside a baseline."""
        return self._core.report()

    def save(self, path: Path) -> None:
        """Write the .safetensors file that `load` and the orthonet program read."""
        self._core.save(os.fspath(path))

    def export(self, path: Path, *, name: str = "") -> Report:
        """Write `name_predict` in C99 to `path`, and its header beside it. Return the costs."""
        return _core.export_c(self._core, os.fspath(path), name, "float", None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._core.serialize(), self._classes)

    def __repr__(self) -> str:
        return (
            f"<Model for {self.task} of {', '.join(self.target_names)}: "
            f"{len(self._read)} columns, {self.num_weights} weights>"
        )


def _unpickle(data: bytes, classes: Array) -> Model:
    return Model(_core.parse(data), classes)


def numbers_frame(names: Sequence[str], y: ArrayLike) -> _core.Frame:
    values = as_real(y, "y")
    columns = values[None] if values.ndim == 1 else values.T
    if columns.ndim != 2 or len(columns) != len(names):
        raise ValueError(f"y has the shape {values.shape}, but there are {len(names)} targets")
    frame = _core.Frame()
    for name, column in zip(names, columns, strict=True):
        add_column(frame, name, column, may_be_numbers=True)
    return frame


def _labels_spelled(names: list[str]) -> Array:
    for parse in (int, float, lambda name: name == "True"):
        try:
            labels = [parse(name) for name in names]
        except ValueError:
            continue
        if [str(label) for label in labels] == names:
            return np.array(labels)
    return np.array(names, dtype=object)
