"""JSON and GIS files, which a library reads whole into a DataFrame."""

import io
import json
import re
import warnings
from collections.abc import Iterator

import pandas as pd

from ..errors import LimitError, TripsError
from .delimited import Opener, find_encoding
from .frames import frame_table
from .table import KnownName, Table

MAX_DOCUMENT_BYTES = 256 << 20


def read_whole(name: str, open_bytes: Opener) -> bytes:
    with open_bytes() as stream:
        content = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(content) > MAX_DOCUMENT_BYTES:
        raise LimitError(
            f"{name} is past the limit of {MAX_DOCUMENT_BYTES >> 20} MB for its format. "
            "Split it, or save it as CSV or Parquet."
        )
    return content


def json_table(name: str, open_bytes: Opener, encoding: str | None) -> Table:
    """An object on each line, or one list of objects. Nested keys become names with dots."""
    text = read_whole(name, open_bytes).decode(encoding or find_encoding(open_bytes)).strip("\ufeff \r\n\t")
    if text.startswith("["):
        rows = json.loads(text)
    elif (lines := re.split("[\r\n]", text))[0].rstrip().endswith("}"):
        rows = [json.loads(line) for line in lines if line.strip()]
    else:
        raise TripsError(f"{name} is JSON, but not GeoJSON, JSON Lines or a list of rows. Save it as CSV.")
    return frame_table(pd.json_normalize(rows).convert_dtypes(), name)


def layer_tables(name: str, open_bytes: Opener, known: KnownName) -> Iterator[Table]:
    """The layers of GeoJSON, a GeoPackage or KML that look most like what is wanted, with geometry as WKT."""
    import geopandas

    content = read_whole(name, open_bytes)
    try:
        with warnings.catch_warnings(action="ignore"):  # that bytes have no file ending
            names = geopandas.list_layers(io.BytesIO(content))["name"]
            layers = {
                layer: geopandas.read_file(io.BytesIO(content), layer=at) for at, layer in enumerate(names)
            }
    except RuntimeError as error:  # how GDAL's faults arrive, with the name of a file in memory
        raise ValueError("it cannot be opened") from error
    scores = {layer: sum(map(known, frame.columns)) for layer, frame in layers.items()}
    for layer, frame in layers.items():
        if scores[layer] == max(scores.values()):
            if isinstance(frame, geopandas.GeoDataFrame):
                frame = (frame.to_crs(4326) if frame.crs else frame).to_wkt(rounding_precision=-1)
            yield frame_table(frame, name if len(layers) == 1 else f"{name}[{layer}]")
