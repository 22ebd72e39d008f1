"""Hands pandas and polars frames, and arrays of any type, to the native encoder."""

import warnings
from collections.abc import Container, Iterable, Iterator
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, as_flat, as_rows


def is_frame(table: object) -> bool:
    return hasattr(table, "columns") and hasattr(table, "dtypes")


def has_names(table: Any) -> bool:
    return is_frame(table) and all(isinstance(name, str) for name in table.columns)


def column_names(table: Any) -> list[str]:
    """Without names of their own, columns are called what the orthonet program calls them."""
    if has_names(table):
        return list(table.columns)
    return [f"column {index + 1}" for index in range(table.shape[1])]


def declared_categories(table: Any) -> list[str]:
    """The columns whose type says that they are categories."""
    if not is_frame(table):
        return []
    return [
        name
        for name, dtype in zip(column_names(table), table.dtypes, strict=True)
        if str(dtype).lower().startswith(("categor", "enum"))
    ]


def as_table(table: Any) -> Any:
    """A frame as it is, and anything else as a matrix."""
    if hasattr(type(table), "collect"):
        raise TypeError("X is a lazy frame; collect() it first")
    if is_frame(table):
        return table
    array = np.asarray(table)
    if array.dtype.kind in "US" and not isinstance(table, np.ndarray):
        array = np.array(table, dtype=object)  # Keeps the numbers among the text as they are.
    if array.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not the shape {array.shape}")
    return array


def to_native(
    table: Any,
    texts: Container[str],
    wanted: Container[str] | None = None,
    names: list[str] | None = None,
) -> _core.Frame | Array:
    """The `wanted` columns, under `names` if given. Text may spell numbers, except in `texts`."""
    if isinstance(table, np.ndarray) and table.dtype.kind in "biufc":
        return as_rows(table, "X")
    frame = _core.Frame()
    for name, column in zip(names or column_names(table), _columns_of(table), strict=True):
        if wanted is None or name in wanted:
            add_column(frame, name, _values_of(column), name not in texts)
    return frame


def add_column(
    frame: _core.Frame, name: str, values: Array, may_be_numbers: bool, literals: Iterable[str] = ()
) -> None:
    """No text among the `literals` is taken for a missing cell."""
    kind = values.dtype.kind
    if kind in "Mm":
        elapsed = values - np.datetime64(0, "s") if kind == "M" else values
        frame.add_values(name, as_flat(elapsed / np.timedelta64(1, "s"), name), kind == "M", [])
    elif kind in "iufc":
        frame.add_values(name, as_flat(values, f"column '{name}'"), False, [])
    else:
        cells = (values.astype(str) if kind == "S" else values).tolist()
        for note in frame.add_cells(name, cells, may_be_numbers, set(literals)):
            warnings.warn(note, stacklevel=2)


def _columns_of(table: Any) -> Iterator[Any]:
    if isinstance(table, np.ndarray):
        yield from table.T
    elif hasattr(table, "get_columns"):
        yield from table.get_columns()
    else:
        yield from (column for _, column in table.items())


def _values_of(column: Any) -> Array:
    """With NaN, NaT or None for what is missing. Times are the wall clock's, as in a file."""
    if isinstance(column, np.ndarray):
        return column
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize(None)
    if not hasattr(column.dtype, "kind"):  # polars
        if getattr(column.dtype, "time_zone", None):
            column = column.dt.replace_time_zone(None)
        is_decimal = column.dtype.is_decimal()
        values = (column.cast(float) if is_decimal else column).to_numpy()
    elif column.dtype.kind in "iuf":
        values = column.to_numpy(np.float64, na_value=np.nan)
    elif column.dtype.kind in "Mm":
        unit = f"{column.dtype.kind}8[us]"
        values = column.to_numpy(unit, na_value=np.array("NaT", unit)[()])
    else:
        values = column.to_numpy(object, na_value=None)
    return np.asarray(values)
