"""Training and prediction as a scikit-learn estimator."""

import dataclasses
import logging
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from ..data.errors import InputError
from ..data.network import RoadNetwork
from ..data.roads.read import MapSource, read_roads
from ..data.tables.frames import as_data_frame
from ..data.trips.options import ReadOptions
from ..routing.graph import RoadGraph
from .training.train import Regressor, train

_log = logging.getLogger(__name__)

_UNNAMED = ["origin_lat", "origin_lon", "dest_lat", "dest_lon", "depart"]
_TARGET = "y (s)"


class TripTimeRegressor(RegressorMixin, BaseEstimator):
    """From a table of trips to their ETAs in seconds. Once fitted, `model_` is the whole `Model`.

    Args:
        roads: A map file, an OSMnx graph, or a network from `read_roads`, which also chooses the vehicle.
        regressor: The model of road costs, as for `train`. It is cloned, and its parameters can be searched.
        features: Numeric or categorical columns that shape the ETA.
        half_life_days: A trip this much older than the latest counts half.
        holidays: The calendar, in place of that of the map's position.
        read_options: What the tables do not say themselves.
        random_state: Decides the samples and the folds.
        n_jobs: How many cores to use; -1 is all.
    """

    def __init__(
        self,
        roads: MapSource,
        *,
        regressor: Regressor | BaseEstimator | None = None,
        features: Sequence[str] = (),
        half_life_days: float | None = None,
        holidays: str | None = None,
        read_options: ReadOptions | None = None,
        random_state: int = 0,
        n_jobs: int = -1,
    ) -> None:
        self.roads, self.regressor, self.features, self.half_life_days = (
            roads,
            regressor,
            features,
            half_life_days,
        )
        self.holidays, self.read_options, self.random_state, self.n_jobs = (
            holidays,
            read_options,
            random_state,
            n_jobs,
        )

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Train on the rows of a table. Any duration or arrival among its columns is ignored.

        Args:
            X: A table as for `Model.predict`; or an array of the origin's lat and lon, the destination's, and
                the departure.
            y: Each trip's duration, in seconds or as a timedelta.
        """
        table, seconds, options = _as_table(X), column_or_1d(y), self.read_options or ReadOptions()
        if len(seconds) != len(table):
            raise InputError(
                f"There are {len(seconds):,} durations for {len(table):,} trips. Give one for each."
            )
        if seconds.dtype.kind == "m":
            seconds = seconds / np.timedelta64(1, "s")
        columns = {**options.columns, "duration": _TARGET, "arrive": ""}
        self.model_ = train(
            _prepared(self.roads),
            table.assign(**{_TARGET: seconds}),
            regressor=None if self.regressor is None else clone(self.regressor, safe=False),  # pyright: ignore[reportArgumentType]
            features=self.features,
            holidays=self.holidays,
            seed=self.random_state,
            read_options=dataclasses.replace(options, columns=columns, duration_unit="s"),
            jobs=self.n_jobs,
            half_life_days=self.half_life_days,
        )
        self.n_features_in_, self.feature_names_in_ = table.shape[1], np.array(list(map(str, table)), object)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Each trip's `eta_s`. A row that cannot be answered gets NaN, and a warning says why.

        Args:
            X: As for `fit`.
        """
        check_is_fitted(self)
        answers = self.model_.predict(_as_table(X), read_options=self.read_options, jobs=self.n_jobs)
        for reason, count in answers["status"].value_counts().drop("ok", errors="ignore").items():
            _log.warning("Warning: %s of the trips have no ETA: %s.", f"{count:,}", reason)
        return answers["eta_s"].to_numpy(float)

    def __sklearn_clone__(self) -> Self:
        """The map is shared, since copying it would take longer than preparing it."""
        others = {name: value for name, value in self.get_params(deep=False).items() if name != "roads"}
        return type(self)(self.roads, **{name: clone(value, safe=False) for name, value in others.items()})  # pyright: ignore[reportArgumentType]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.allow_nan = tags.target_tags.positive_only = True
        return tags


def _as_table(rows: Any) -> pd.DataFrame:
    if (frame := as_data_frame(rows)) is not None:
        return frame
    array = np.asarray(rows, object)
    if array.shape[1:] != (len(_UNNAMED),):
        raise InputError(
            f"X must be a table with named columns, or an array of {', '.join(_UNNAMED)}. In a "
            "Pipeline, keep the "
            "names with set_output(transform='pandas')."
        )
    return pd.DataFrame(array, columns=pd.Index(_UNNAMED)).infer_objects()


_last_prepared: dict[object, RoadGraph] = {}
_preparing = threading.Lock()


def _prepared(roads: MapSource) -> RoadGraph:
    """The map, read and prepared once for all the folds and candidates that a process fits."""
    with _preparing:
        if (key := _fingerprint(roads)) not in _last_prepared:
            _last_prepared.clear()
            _last_prepared[key] = RoadGraph.build(read_roads(roads))
        return _last_prepared[key]


def _fingerprint(roads: Any) -> object:
    """Changes when a file or a graph is edited."""
    if isinstance(roads, str | os.PathLike):
        path = Path(roads).expanduser().resolve()
        return (path, path.stat().st_mtime_ns, path.stat().st_size) if path.is_file() else object()
    if isinstance(roads, RoadNetwork) or not hasattr(roads, "edges"):
        return roads if isinstance(roads, RoadNetwork) else object()
    return joblib.hash((roads.graph, list(roads.nodes(data=True)), list(roads.edges(data=True))))
