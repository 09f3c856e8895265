"""Commands that ask a model about many trips at once."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...data.errors import InputError
from ...data.files import ANY_FILE, PICTURE, TABLE, check_outputs, write_text
from ...data.progress import track
from . import options as shared
from .conditions import Conditions
from .options import option, parse_point, read_options
from .printing import distance, duration, moment, say, say_counts, say_json, say_table
from .trip_options import FeatureValues, Heading, parse_features

if TYPE_CHECKING:
    from ..queries.matrix import Matrix
    from ..queries.points import Places

_LARGEST_PRINTED = 20  # columns of a matrix


def predict(
    model_file: shared.ModelFile,
    queries: Annotated[Path, typer.Argument(metavar="QUERIES", help="A table of ends, or of WKT paths.")],
    out: shared.Out,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    wall_clock: shared.WallClock = False,
    encoding: shared.Encoding = None,
    jobs: shared.Jobs = -1,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Add ETAs to a table of trips.

    Rows have origin_lat, origin_lon, dest_lat, dest_lon and depart; or path and depart. They may have a
    heading, and the model's features.
    """
    check_outputs([(out, TABLE)], [model_file, queries, *conditions.files()])
    from ...data.snap import FAR_OFFSET_M
    from ...data.tables.write import TableWriter
    from ..queries.predict import predict_chunks

    model, statuses, moved, waiting = conditions.open(model_file), Counter(), 0, 0
    reading = read_options(columns, date_order, timezone, wall_clock=wall_clock, encoding=encoding)
    chunks = predict_chunks(model.engine, queries, reading, jobs)
    with TableWriter(out) as writer:
        for chunk in track(chunks, "Predicting"):
            writer.write(chunk)
            statuses.update(chunk["status"].value_counts().to_dict())
            moved += (chunk[["origin_offset_m", "dest_offset_m"]] > FAR_OFFSET_M).to_numpy().any(axis=1).sum()
            waiting += int((chunk["closed_s"].to_numpy() > 0).sum())
    if as_json:
        say_json({"file": str(out), "rows": statuses.total(), "status": statuses})
        return
    say(f"Wrote {statuses.total():,} rows to {out}:")
    say_counts(dict(statuses.most_common()))
    if moved:
        say(f"Rows with an end moved over {FAR_OFFSET_M:.0f} m (origin_offset_m, dest_offset_m): {moved:,}")
    if waiting:
        say(f"Rows that wait for a closure (closed_s): {waiting:,}")


def departures(
    model_file: shared.ModelFile,
    origin: shared.From,
    dest: shared.To,
    start: Annotated[str | None, option("--start", "TIME", "The first departure; now by default.")] = None,
    end: Annotated[str | None, option("--end", "TIME", "The last; three hours later by default.")] = None,
    every: Annotated[float, option("--every", "MINUTES", "Between departures.")] = 10,
    features: FeatureValues = None,
    out: shared.TableOut = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Find the best moment to leave within a window."""
    check_outputs([(out, TABLE), (picture, PICTURE)], [model_file, *conditions.files()])
    from ..queries.departures import as_records

    model = conditions.open(model_file, start)
    table = model.departures(
        parse_point(origin),
        parse_point(dest),
        start=start,
        end=end,
        every_min=every,
        features=parse_features(features),
    )
    if out:
        from ...data.tables.write import write_table

        write_table(table, out)
    if picture:
        from ..export.pictures import draw_departures

        draw_departures(table, picture)
    if as_json:
        say_json(as_records(table))
        return
    best, worst = table[table["best"]].iloc[0], duration(max(table["eta_s"]))
    rows = [("Depart", "ETA", "80% of trips, min", "Distance", "Route", "")]
    for row in table.to_dict("records"):
        remarks = ["best"] * row["best"] + ["route changes"] * row["route_changes"]
        remarks += [row["remarks"]] * (row["remarks"] not in ("", best["remarks"]))
        interval = f"{row['eta_low_s'] / 60:.1f} to {row['eta_high_s'] / 60:.1f}"
        route = f"{row['route']} {row['main_street']}"
        rows.append(
            (
                f"{row['depart']:%a %H:%M}",
                duration(row["eta_s"]),
                interval,
                distance(row["distance_m"]),
                route,
                ", ".join(remarks),
            )
        )
    say_table(rows, "<>>><<")
    say()
    say(f"Best: leave {moment(best['depart'])} for {duration(best['eta_s'])}. Worst: {worst}.")
    if best["remarks"]:
        say(best["remarks"])


def matrix(
    model_file: shared.ModelFile,
    sources: Annotated[
        list[str],
        option("--from", "LAT,LON|FILE", "A point, or a table of points with their ids. Repeatable."),
    ],
    targets: Annotated[
        list[str] | None, option("--to", "LAT,LON|FILE", "Likewise; the sources by default.")
    ] = None,
    departs: Annotated[
        list[str] | None, option("--depart", "TIME", "When to leave; now by default. Repeatable.")
    ] = None,
    headings: Annotated[
        str | None, option("--headings", "D,D,...", "Of moving vehicles, one for each source; blank at rest.")
    ] = None,
    features: FeatureValues = None,
    off_map: Annotated[
        str,
        option("--off-map", "error|nan", "With nan, a point far from any road only leaves its cells empty."),
    ] = "error",
    out: shared.TableOut = None,
    jobs: shared.Jobs = -1,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Time the trips from many points to many."""
    check_outputs([(out, TABLE)], [model_file, *sources, *(targets or ()), *conditions.files()])
    first, *later = departs or [None]
    cells = conditions.open(model_file, first).matrix(
        _read_points(sources),
        _read_points(targets) if targets else None,
        depart=departs if later else first,
        headings=None if headings is None else [each.strip() or None for each in headings.split(",")],
        features=parse_features(features),
        off_map=off_map,
        jobs=jobs,
    )
    if out:
        from ...data.tables.write import write_table

        write_table(cells.to_frame(), out)
    if as_json:
        say_json(cells.to_dict())
        return
    if out:
        say(f"Wrote {' × '.join(f'{size:,}' for size in cells.eta_s.shape)} cells to {out}.")
    else:
        _say_matrix(cells)
    for remark in cells.remarks:
        say(remark)


def _say_matrix(cells: "Matrix") -> None:
    departs, names = cells.departs, [str(each) for each in cells.target_ids[:_LARGEST_PRINTED]]
    for depart, eta_s in zip(departs, cells.eta_s if cells.eta_s.ndim == 3 else [cells.eta_s], strict=True):
        say(f"ETA in minutes, leaving {moment(depart)}; a row for each source")
        body = [
            [str(name), *(f"{value:.1f}".replace("nan", "-") for value in row[: len(names)] / 60)]
            for name, row in zip(cells.source_ids, eta_s, strict=True)
        ]
        say_table([["", *names], *body], ">" * (len(names) + 1))
    if len(cells.target_ids) > len(names):
        say(f"Showing {len(names)} of {len(cells.target_ids):,} targets. Pass --out FILE or --json for all.")


def _read_points(texts: list[str]) -> "Places":
    from ..queries.points import as_places, join_places

    given = (text if Path(text).exists() or "," not in text else [parse_point(text)] for text in texts)
    return join_places([as_places(each, "point") for each in given])


def isochrone(
    model_file: shared.ModelFile,
    origin: Annotated[str | None, option("--from", "LAT,LON", "Drive away from this point.")] = None,
    dest: Annotated[str | None, option("--to", "LAT,LON", "Drive towards this point.")] = None,
    minutes: Annotated[str, option("--minutes", "M,M,...", "The time limits.")] = "5,10,15",
    depart: shared.Depart = None,
    arrive: shared.Arrive = None,
    heading: Heading = None,
    features: FeatureValues = None,
    geojson: shared.GeoJson = None,
    picture: shared.Picture = None,
    as_json: shared.AsJson = False,
    *,
    conditions: Conditions,
) -> None:
    """Show where one gets within some minutes, from a point or towards it."""
    if (origin is None) == (dest is None) or (arrive if origin else depart) is not None:
        raise InputError("Give either --from, with --depart if you like, or --to, with --arrive.")
    check_outputs([(geojson, ANY_FILE), (picture, PICTURE)], [model_file, *conditions.files()])
    try:
        limits = [float(text) for text in minutes.split(",")]
    except ValueError:
        raise InputError(f"Cannot read --minutes {minutes}. Write it like 5,10,15.") from None
    model = conditions.open(model_file, depart)
    point, arrive = parse_point(origin or dest or ""), None if origin else arrive or "now"
    reached = model.isochrone(
        point, limits, depart=depart, arrive=arrive, heading=heading, features=parse_features(features)
    )
    if geojson:
        write_text(geojson, json.dumps(reached.to_geojson()))
    if picture:
        from ..export.pictures import draw_isochrone

        draw_isochrone(reached, picture)
    if as_json:
        say_json(reached.to_geojson())
        return
    say(f"{f'From {origin}, leaving' if origin else f'To {dest}, arriving by'} {moment(reached.time)}")
    say_table([(f"{band:g} min", f"{reached.area_km2(band):.1f} km²") for band in reached.areas], ">>")
    for remark in reached.remarks:
        say(remark)
