"""Options that describe the trip asked about, or choose among the trips given."""

from typing import Annotated

from ...data.errors import InputError
from .options import option

Heading = Annotated[float | None, option("--heading", "DEGREES", "The vehicle is moving, in this direction.")]
FeatureValues = Annotated[
    list[str] | None, option("--feature", "NAME=VALUE", "The trip's value of a trained feature. Repeatable.")
]
Since = Annotated[str | None, option("--since", "TIME", "Use only trips that leave at this time or later.")]
Until = Annotated[str | None, option("--until", "TIME", "Use only trips that leave before this time.")]


def parse_features(texts: list[str] | None) -> dict[str, str]:
    for text in texts or ():
        if "=" not in text:
            raise InputError(
                f"Cannot read --feature {text}. Write it as NAME=VALUE, such as vehicle_type=van."
            )
    return dict(text.split("=", 1) for text in texts or ())
