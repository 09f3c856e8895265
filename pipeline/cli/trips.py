"""Commands that match trips to a map, and that make trips up."""

from typing import Annotated, Any

from ...data.errors import InputError
from ...data.files import TABLE, check_outputs
from . import options as shared
from .options import option, parse_number, parse_parts, read_options
from .printing import say, say_json, say_reading

_INCIDENT_EXAMPLE = "such as '10,way=123,start=2027-02-01 08:00,until=09:30'"


def match(
    trips: shared.TripFiles,
    map_file: shared.MapFile,
    out: shared.Out,
    per_fix: Annotated[
        bool, option("--per-fix", None, "Write a row for each fix, with its segment.")
    ] = False,
    vehicle: shared.Vehicle = "car",
    zone: shared.Zone = None,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    wall_clock: shared.WallClock = False,
    encoding: shared.Encoding = None,
    fix_interval: shared.FixInterval = 15.0,
    rejects: shared.Rejects = None,
    jobs: shared.Jobs = -1,
    as_json: shared.AsJson = False,
) -> None:
    """List the OSM segments that GPS traces drove."""
    reading = read_options(
        columns, date_order, timezone, None, fix_interval, wall_clock=wall_clock, encoding=encoding
    )
    from ..queries.match import match

    table = match(
        map_file,
        trips,
        vehicle=vehicle,
        zone=zone,
        per_fix=per_fix,
        out=out,
        read_options=reading,
        rejects=rejects,
        jobs=jobs,
    )
    summary = table.attrs["summary"]
    if as_json:
        say_json({"file": str(out)} | summary)
        return
    say_reading(summary)
    say(
        f"Matched {summary['fixes_matched']:,} of {summary['fixes']:,} fixes in {summary['pieces']:,} pieces."
    )
    say(f"{summary['whole_trips']:,} trips matched from end to end.")
    rows = f"{summary['fixes_matched']:,} fixes" if per_fix else f"{summary['segments']:,} segments"
    say(f"Wrote {rows} to {out}.")


def simulate(
    map_file: shared.MapFile,
    out: shared.Out,
    trips: Annotated[int, option("--trips", "N", "How many.")] = 10_000,
    kind: Annotated[
        str, option("--kind", "records|traces", "Two ends for each trip, or GPS fixes.")
    ] = "records",
    start: Annotated[str | None, option("--start", "TIME", "When the trips begin.")] = None,
    days: Annotated[float, option("--days", "N", "Over how long they are spread.")] = 28,
    fix_interval: Annotated[float, option("--fix-interval", "SECONDS", "Between GPS fixes.")] = 15.0,
    gps_noise: Annotated[float, option("--gps-noise", "METRES", "Of each fix.")] = 5.0,
    seed: Annotated[int, option("--seed", "N", "Decides the trips.")] = 0,
    traffic_seed: Annotated[int, option("--traffic-seed", "N", "Decides the hidden true traffic.")] = 0,
    incidents: Annotated[
        list[str] | None, option("--incident", "MINUTES,...", f"A hold-up, {_INCIDENT_EXAMPLE}. Repeatable.")
    ] = None,
    zone: shared.Zone = None,
) -> None:
    """Make simulated trips for a map, from hidden true traffic."""
    from ...data.roads.read import read_roads
    from ..simulate.trips import START, simulate
    from ..simulate.world import Incident

    check_outputs([(out, TABLE)], [map_file])
    simulate(
        read_roads(map_file, zone=zone),
        trips=trips,
        kind=kind,
        days=days,
        start=start or START,
        seed=seed,
        traffic_seed=traffic_seed,
        fix_interval_s=fix_interval,
        gps_noise_m=gps_noise,
        incidents=[Incident(**_parse_incident(text)) for text in incidents or ()],
        out=out,
    )
    say(f"Wrote {trips:,} simulated trips to {out}.")


def _parse_incident(text: str) -> dict[str, Any]:
    minutes, given = parse_parts(text, ("way", "start", "until"), "--incident", _INCIDENT_EXAMPLE)
    if not given["way"]:
        raise InputError(f"--incident {text} does not say where. Add way=ID.")
    period = {name: given[name][-1] for name in ("start", "until") if given[name]}
    return {"ways": given["way"], "delay_s": 60 * parse_number(minutes, "--incident"), **period}
