"""The services in OpenAPI's terms, made from the tables that read their URLs."""

from typing import Any

from .served import Served
from .services import SERVICES, Service

_PROFILE = "`driving`, or the departure time for clients that cannot add an option, such as `tue-0830`."


def service_paths(served: Served) -> dict[str, Any]:
    examples = [f"{lon},{lat}" for lat, lon in served.examples]
    return {
        f"/{name}/v1/{{profile}}/{{coordinates}}": {"get": _operation(name, service, examples)}
        for name, service in SERVICES.items()
    }


def _operation(name: str, service: Service, examples: list[str]) -> dict[str, Any]:
    count = service.most if service.most == service.fewest else f"{service.fewest} to {service.most:,}"
    coordinates = f"{count}, as `lon,lat;lon,lat`, `polyline(…)` or `polyline6(…)`."
    parameters = [
        _parameter("profile", "path", _PROFILE) | {"example": "driving"},
        _parameter("coordinates", "path", coordinates) | {"example": ";".join(examples[: service.fewest])},
    ] + [
        _parameter(option_name, "query", f"{option.purpose} `{option.reader.form}`")
        for option_name, option in service.options.items()
    ]
    responses = {
        "200": _response("The answer, with the code `Ok`.", "code"),
        "400": _response("A refusal, with one of OSRM's codes.", "code", "message"),
    }
    return {"operationId": name, "summary": service.purpose, "parameters": parameters, "responses": responses}


def _parameter(name: str, place: str, description: str) -> dict[str, Any]:
    where = {"name": name, "in": place, "required": place == "path"}
    return where | {"description": description, "schema": {"type": "string"}}


def _response(description: str, *fields: str) -> dict[str, Any]:
    schema = {
        "type": "object",
        "required": fields,
        "properties": {name: {"type": "string"} for name in fields},
    }
    return {"description": description, "content": {"application/json": {"schema": schema}}}
