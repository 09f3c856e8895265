"""How far a model's knowledge of single roads rests on routes that nobody saw."""

from typing import Any

from ...data.trips.parse.layout import PATHS, RECORDS


def share_inferred(facts: dict[str, Any]) -> float:
    """The share of the training trips that had only two ends, so that their roads were inferred."""
    sources = facts.get("trips", {}).get("sources", [])
    kept = sum(source["trips_kept"] for source in sources if source["kind"] in (RECORDS, PATHS))
    return kept and kept / facts["trips_used"]
