"""Tables whose columns have types: DataFrames, GeoDataFrames and Parquet."""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from .delimited import Opener
from .table import BATCH_ROWS, Batch, Table, check_unpacked_size

_TELLING_ROWS = 50


def as_data_frame(source: Any) -> pd.DataFrame | None:
    """A DataFrame as it is, or one from a table of Polars, Arrow and the like; None for anything else."""
    if isinstance(source, pd.DataFrame):
        return source
    if not (hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")):
        return None
    return pa.table(source).to_pandas(integer_object_nulls=True)


def frame_table(frame: pd.DataFrame, name: str = "DataFrame") -> Table:
    """Rows are numbered by position, from 0. An index that has a name or holds times is a column too."""
    index = frame.index
    columns = [str(column) for column in frame.columns]
    labels = [label or ("time" if isinstance(index, pd.DatetimeIndex) else None) for label in index.names]
    levels = [level for level, label in enumerate(labels) if label and str(label) not in columns]

    def column(position: int) -> Any:
        if position < len(columns):
            return frame.iloc[:, position]
        return index.get_level_values(levels[position - len(columns)]).to_series()

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        series = {position: column(position) for position in positions}
        for start in range(0, len(frame), BATCH_ROWS):
            rows = np.arange(start, min(start + BATCH_ROWS, len(frame)))
            cells = {p: _to_arrow(values.array[start : start + BATCH_ROWS]) for p, values in series.items()}
            yield Batch(cells, rows, np.zeros(len(rows), bool))

    return Table(name, columns + [str(labels[level]) for level in levels], read, frame=lambda: frame)


def parquet_table(name: str, open_bytes: Opener) -> Table:
    with open_bytes() as stream:
        schema = pyarrow.parquet.read_schema(stream)
    geometries = json.loads((schema.metadata or {}).get(b"geo", "{}")).get("columns", {})

    def cells(batch: pa.RecordBatch, column: str) -> pa.Array:
        if geometries.get(column, {}).get("encoding") != "WKB":
            return batch[column]
        from geopandas.array import from_wkb

        return _to_arrow(from_wkb(batch[column].to_numpy(False), crs=geometries[column].get("crs")))

    def read(positions: Sequence[int]) -> Iterator[Batch]:
        names, row = [schema.names[position] for position in positions], 1
        with open_bytes() as stream:
            parquet = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, buffer_size=1 << 20)
            check_unpacked_size(name, stream.seek(0, os.SEEK_END), _likely_bytes(parquet, names))
            for batch in parquet.iter_batches(BATCH_ROWS, columns=names, use_threads=False):
                columns = {position: cells(batch, schema.names[position]) for position in positions}
                yield Batch(columns, row + np.arange(len(batch)), np.zeros(len(batch), bool))
                row += len(batch)

    return Table(name, schema.names, read)


def _likely_bytes(parquet: pyarrow.parquet.ParquetFile, names: list[str]) -> int:
    """What some columns take once they are read. The file's own figure counts a repeated value only once."""
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    stated = sum(group.total_byte_size for group in groups)
    first_rows = next(parquet.iter_batches(_TELLING_ROWS, columns=names, use_threads=False), None)
    return max(stated, first_rows.nbytes * parquet.metadata.num_rows // len(first_rows) if first_rows else 0)


def _to_arrow(values: Any) -> pa.Array:
    if values.dtype.name == "geometry":
        import shapely

        in_degrees = np.asarray(values.to_crs(4326) if values.crs else values)
        return pa.array(shapely.to_wkt(in_degrees, rounding_precision=-1), pa.string())
    if values.dtype.name == "category":
        return _to_arrow(pd.Series(np.asarray(values)).array)
    if values.dtype.name == "object":  # as text, since Arrow would give mixed times one zone or none
        missing = pd.isna(values)
        return pa.array([_text(value) for value in values], pa.string(), mask=missing)
    plain = np.asarray(values) if type(values) is pd.arrays.NumpyExtensionArray else values
    column = pa.array(plain, from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _text(value: object) -> str:
    return str([np.asarray(item).tolist() for item in value] if isinstance(value, np.ndarray) else value)
