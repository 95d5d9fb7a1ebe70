"""Any column of values as a NumPy array, with no value changed on the way."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.support.errors import InputError


def as_column(values: Any, name: str) -> NDArray:
    """Return `values` as an array with an entry for each row. A null becomes None, NaN or NaT."""
    if isinstance(values, str | bytes | Mapping | set) or not hasattr(values, "__len__"):
        raise InputError(f"{name} needs one value for each row, not a {type(values).__name__}")
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked values")
    if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
        values = getattr(values, "array", values).__arrow_array__()
    if hasattr(values, "to_pylist") and hasattr(values, "type"):
        column = from_arrow(values)
    elif getattr(values, "hasnans", False) and not isinstance(values.dtype, np.dtype):
        # NumPy would turn pandas' nullable integers into floats.
        column = values.astype(object).to_numpy(na_value=None)
    elif hasattr(values, "__array__"):
        column = np.asarray(values)
    else:
        column = objects(values)
    if column.ndim == 0:
        raise InputError(f"{name} needs one value for each row, not a single value")
    if column.dtype.names:
        column = np.array(column.tolist(), dtype=object)
    if column.dtype == object and len(column) and isinstance(column[0], np.ndarray | list | tuple):
        try:
            return np.array(list(column))
        except ValueError:
            raise InputError(f"the values of {name} differ in shape from row to row") from None
    return column


def objects(values: Any) -> NDArray:
    """Return a one-dimensional array of the items of `values`, whatever they are."""
    return np.fromiter(values, dtype=object, count=len(values))


def take_rows(column: Any, rows: NDArray) -> Any:
    """Return the given rows of a column of any kind. Stored frames stay on disk."""
    if isinstance(column, np.ndarray):
        return column[rows]
    return column.take(rows) if hasattr(column, "take") else objects(column)[rows]


def from_arrow(array: Any) -> NDArray:
    """Return an Arrow array as NumPy. Tensors and lists of one shape become further axes."""
    import pyarrow as pa

    kind, types = array.type, pa.types
    if isinstance(array, pa.ChunkedArray):
        if array.num_chunks > 1 and (types.is_nested(kind) or types.is_dictionary(kind)):
            parts = [from_arrow(chunk) for chunk in array.chunks if len(chunk)]
            if len({(part.shape[1:], part.dtype) for part in parts}) == 1:
                return np.concatenate(parts)
            return objects(array.to_pylist())
        if types.is_string(kind) or types.is_binary(kind):  # Past 2 GiB these cannot be combined.
            return array.to_numpy()
        array = array.combine_chunks()
    if types.is_dictionary(kind):
        return from_arrow(array.dictionary_decode())
    if isinstance(kind, pa.FixedShapeTensorType) and len(array) and not array.null_count:
        return array.to_numpy_ndarray()
    if isinstance(kind, pa.BaseExtensionType) and types.is_nested(kind.storage_type):
        return from_arrow(array.storage)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        import pyarrow.compute

        lengths = pyarrow.compute.list_value_length(array).unique()
        if len(lengths) == 1 and not array.null_count:
            inner = from_arrow(array.flatten())
            return inner.reshape(len(array), lengths[0].as_py(), *inner.shape[1:])
    if types.is_time(kind):  # Python's times stop at microseconds.
        return array.cast(pa.string()).to_numpy(zero_copy_only=False)
    has_own_null = types.is_floating(kind) or types.is_duration(kind) or types.is_date(kind)
    is_whole = (types.is_integer(kind) or types.is_boolean(kind)) and not array.null_count
    if has_own_null or is_whole or (types.is_timestamp(kind) and kind.tz is None):
        return array.to_numpy(zero_copy_only=False)
    return objects(array.to_pylist())
