"""The protocol as an OpenRPC document, made from the method registry so that it cannot drift."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from edge.api import errors
from edge.api.registry import Method, methods
from edge.api.results import RESULTS
from edge.version import VERSION
from protocol.events import TOPICS

_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    "BadParams": (errors.BAD_PARAMS, "Bad parameters; `data.field` names the field"),
    "NotAllowed": (errors.NOT_ALLOWED, "The caller's role does not allow it"),
    "IdConflict": (errors.ID_CONFLICT, "The id is already used for something else"),
    "NotNow": (errors.NOT_NOW, "It does not fit the station's present state"),
    "TooMany": (
        errors.TOO_MANY,
        "The token is past its share; see `data.retry_after_s`",
    ),
}
_EVENT = {
    "seq": {"type": "integer"},
    "time": {"type": "string", "format": "date-time"},
    "topic": {"type": "string", "examples": list(TOPICS)},
    "data": {"type": "object"},
}
_GAP = {"after": {"type": "integer"}, "until": {"type": "integer"}, "topic": {"type": "string"}}


@cache
def document() -> dict[str, Any]:
    """Blocking, the first time."""
    types = dict.fromkeys([*(each.params for each in methods().values()), *RESULTS.values()])
    references, definitions = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in types],
        ref_template=_SCHEMAS + "{model}",
    )
    schemas = definitions["$defs"]

    def described(method: Method) -> dict[str, Any]:
        params = schemas[references[method.params, "validation"]["$ref"].removeprefix(_SCHEMAS)]
        result = RESULTS.get(method.name)
        return _method(method, params, references[result, "validation"] if result else {})

    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "stationd",
            "version": VERSION,
            "description": "JSON-RPC 2.0 over a WebSocket, with a bearer token. A refusal is a "
            "result, not an error. Tolerate fields and values that you do not know.",
        },
        "methods": [described(each) for each in methods().values()],
        "components": {
            "schemas": schemas,
            "errors": {
                name: {"code": code, "message": text} for name, (code, text) in _ERRORS.items()
            },
        },
        "x-notifications": {
            name: {"type": "object", "properties": fields, "required": list(fields)}
            for name, fields in (("event", _EVENT), ("gap", _GAP))
        },
    }


def _method(method: Method, params: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    required = params.get("required", [])
    described = [
        {
            "name": name,
            "description": schema.get("description", ""),
            "required": name in required,
            "schema": schema,
        }
        for name, schema in params["properties"].items()
    ]
    return {
        "name": method.name,
        "description": " ".join(method.summary.split()),
        "paramStructure": "by-name",
        # OpenRPC puts the required ones first.
        "params": sorted(described, key=lambda each: not each["required"]),
        "result": {"name": "result", "schema": result},
        "errors": [
            {"$ref": f"#/components/errors/{name}"}
            for name in _ERRORS
            if name != "IdConflict" or "id" in required or "run" in required
        ],
        "x-roles": list(method.roles),
    }
