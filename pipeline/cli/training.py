"""Commands that make a model and describe it."""

from pathlib import Path
from typing import Annotated, Any, cast

from ...data.errors import InputError
from ...data.files import ANY_FILE, TABLE, check_outputs
from . import options as shared
from .options import open_model, option, read_options
from .printing import say, say_json, say_reading
from .trip_options import Since, Until

_UNREAD = {  # a noun, and what became of it
    "speed_limits": ("speed limit", "not understood; the usual speed was taken"),
    "size_limits": ("height or weight limit", "not understood, and not applied"),
    "conditions": ("condition", "not understood, and taken never to hold"),
    "hours_via_ways": ("timed turn restriction", "via ways, applied at all hours"),
}


def train(
    trips: shared.TripFiles,
    out: Annotated[Path, option("--out", "MODEL", "The model file to write.")],
    map_file: Annotated[Path | None, option("--map", "FILE", "Roads, as .osm.pbf, .osm or GraphML.")] = None,
    place: Annotated[
        str | None, option("--place", "NAME", "Download the roads of this place instead.")
    ] = None,
    features: Annotated[
        list[str] | None, option("--feature", "NAME", "A column of yours that shapes the ETA. Repeatable.")
    ] = None,
    vehicle: shared.Vehicle = "car",
    height: Annotated[float | None, option("--height", "METRES", "Keep off lower roads.")] = None,
    weight: Annotated[
        float | None, option("--weight", "TONNES", "Keep off roads for lighter vehicles.")
    ] = None,
    zone: shared.Zone = None,
    holidays: Annotated[
        str | None, option("--holidays", "CODE", "The calendar, such as GB-SCT or none, if not the map's.")
    ] = None,
    since: Since = None,
    until: Until = None,
    columns: shared.Columns = None,
    date_order: shared.DateOrder = None,
    timezone: shared.Timezone = None,
    wall_clock: shared.WallClock = False,
    encoding: shared.Encoding = None,
    duration_unit: shared.DurationUnit = None,
    fix_interval: shared.FixInterval = 15.0,
    allow_remnant: shared.AllowRemnant = False,
    rejects: shared.Rejects = None,
    half_life: Annotated[float | None, option("--half-life", "DAYS", "Trips this old count half.")] = None,
    work_dir: Annotated[
        Path | None, option("--work-dir", "DIR", "Keep snapping and matching for later runs.")
    ] = None,
    jobs: shared.Jobs = -1,
    scheduler: Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")] = None,
    seed: Annotated[int, option("--seed", "N", "The same input and seed give the same model.")] = 0,
    as_json: shared.AsJson = False,
) -> None:
    """Learn road costs and ETAs from trips."""
    if (map_file is None) == (place is None):
        raise InputError("Say where the roads come from: either --map FILE or --place NAME.")
    check_outputs([(out, ANY_FILE), (rejects, TABLE)], [*trips, map_file])
    reading = read_options(
        columns,
        date_order,
        timezone,
        duration_unit,
        fix_interval,
        wall_clock=wall_clock,
        encoding=encoding,
        allow_remnant=allow_remnant,
    )
    from ..training.train import train

    if place is not None:
        from ...data.roads.place import download_place

        map_file = download_place(place)
    model = train(
        cast(Path, map_file),
        trips,
        features=features or (),
        vehicle=vehicle,
        height_m=height,
        weight_t=weight,
        zone=zone,
        holidays=holidays,
        since=since,
        until=until,
        seed=seed,
        read_options=reading,
        rejects=rejects,
        jobs=jobs,
        scheduler=scheduler,
        work_dir=work_dir,
        half_life_days=half_life,
    )
    model.save(out)
    _say_model(out, model.info(), as_json)


def info(model_file: shared.ModelFile, as_json: shared.AsJson = False) -> None:
    """Show what a model was trained on, and how much of the map its trips cover."""
    _say_model(model_file, open_model(model_file).info(), as_json)


def _say_model(path: Path, facts: dict[str, Any], as_json: bool) -> None:
    from ..modelfile.container import format_version

    size, version = path.stat().st_size, format_version(path)
    if as_json:
        say_json({"file": str(path), "size_bytes": size, "format_version": version} | facts)
        return
    if "trips" in facts:
        say_reading(facts["trips"])
        say()
    roads, fifo = facts["map"], facts["fifo"]
    say(f"Model     {path} ({size / 1e6:.1f} MB, format {version}, {facts['regressor']})")
    if facts["period"]:
        first, last = (time[:16].replace("T", " ") for time in facts["period"])
        say(f"Trips     {facts['trips_used']:,}, from {first} to {last}")
    say(
        f"Map       {roads['junctions']:,} junctions, {roads['edges']:,} directed edges, "
        f"{roads['banned_turns']:,} banned turns, {roads['zone']}"
    )
    _say_rules(facts)
    _say_coverage(facts)
    _say_what_is_known(facts)
    if fifo["repaired_edges"]:
        say(
            f"FIFO      {fifo['repaired_edges']:,} edges repaired, by up to {fifo['largest_repair_s']:.0f} s "
            f"on {fifo['largest_repair_edge']}"
        )
    else:
        say("FIFO      no cost needed repair")


def _say_rules(facts: dict[str, Any]) -> None:
    roads, (kind, height_m, weight_t) = facts["map"], facts["vehicle"].values()
    sizes = [f", {size:g} {unit}" for size, unit in ((height_m, "m high"), (weight_t, "t")) if size]
    say(
        f"Rules     for a {kind}{''.join(sizes)}; {roads['timed_closures']:,} timed closures, "
        f"{roads['timed_turns']:,} timed turns"
    )
    for name, (noun, fate) in _UNREAD.items():
        if count := roads["unread"].get(name):
            say(f"Unread    {count:,} {noun}{'s' * (count > 1)} {fate}")
    if calendar := facts.get("calendar"):
        weekend = " and ".join(day.title() for day in calendar["weekend"])
        say(f"Calendar  holidays: {calendar['holidays']}; weekend: {weekend}")


def _say_coverage(facts: dict[str, Any]) -> None:
    covered, inferred = facts["coverage"], facts["share_inferred"]
    how = {0: "driven", 1: "on inferred routes"}.get(inferred, "driven or on inferred routes")
    say(
        f"Coverage  {covered['driven']:.0%} of {facts['map']['length_km']:,.0f} km {how}, "
        f"{covered['driven_ten_times']:.0%} by ten trips or more; "
        f"{covered['main_roads_driven']:.0%} of main roads"
    )
    if inferred:
        which = "the trips" if inferred == 1 else f"{inferred:.0%} of the trips"
        say(f"          {which} have only two ends, so their roads were inferred")


def _say_what_is_known(facts: dict[str, Any]) -> None:
    if checked := facts.get("held_out"):
        say(
            f"Held out  MAE {checked['mae_s']:.1f} s on {checked['trips']:,} trips, against "
            f"{checked['scaled_limits_mae_s']:.1f} s by scaled speed limits; "
            f"the 80% interval covers {checked['coverage']:.0%}"
        )
    elif "held_out" in facts:
        say("Held out  too few trips to check the ETAs")
    if (used := facts.get("tuning", {}).get("empty_runs")) is not None:
        verdict = "also teach road costs, as that helped" if used else "teach nothing, as they did not help"
        say(f"Empty     runs {verdict} on held-out trips")
    if facts["hours_without_trips"] is not None:
        unseen = "; ".join(facts["hours_without_trips"])
        say(f"Hours     no trips on {unseen}" if unseen else "Hours     every hour of the week has trips")
    for name, effects in facts["features"].items():
        shown = [f"{value} {factor - 1:+.0%}" for value, factor in list(effects.items())[:10]]
        say(f"Feature   {name}: {', '.join(shown)}{', ...' * (len(effects) > 10)}")
    if facts["retraining_adds"]:
        say(f"Retrain   to add {'; '.join(facts['retraining_adds'])}")
