"""The routes, what they take and the keys that they answer with."""

from tests.promises.api_thread import answering
from tests.promises.json_keys import keys_of


def routes(folder):
    with answering(f"sqlite:///{folder}/served.db") as board:
        return declared(board.get("/api/v1/openapi.json")) | _undeclared(board)


def declared(document):
    """Objects go by their place, so that a class may be renamed."""
    found = {"GET /api/v1/openapi.json": set()}
    schemas = document["components"]["schemas"]

    def forms(schema):
        if "$ref" in schema:
            return [schemas[schema["$ref"].rpartition("/")[2]]]
        return [form for each in schema.get("anyOf", ()) for form in forms(each)] or [schema]

    def taken(name, schema, required):
        # An object's defaults are pinned with its own fields, which may grow.
        default = schema.get("default", {})
        yield name if isinstance(default, dict) else f"{name}={default!r}"
        yield from [f"needs {name}"] * required
        yield from (f"{name} takes {v}" for form in forms(schema) for v in form.get("enum", ()))

    def walk(schema, place, sent, above=()):
        for form in (form for form in forms(schema) if form not in above):
            inside = (form.get("items"), form.get("additionalProperties"))
            for inner in (*inside, *form.get("prefixItems", ())):
                if isinstance(inner, dict):
                    walk(inner, f"{place}[]", sent, (*above, form))
            # Also where there is none yet, so that a first required field is noticed.
            if sent and form.get("type") == "object":
                found.setdefault(place, set())
            for name, inner in form.get("properties", {}).items():
                facts = taken(name, inner, name in form.get("required", ())) if sent else [name]
                found.setdefault(place, set()).update(facts)
                walk(inner, f"{place}.{name}", sent, (*above, form))

    for path, methods in document["paths"].items():
        for method, route in methods.items():
            entry, body = f"{method.upper()} {path}", route.get("requestBody", {})
            found[entry] = {f"body takes {kind}" for kind in body.get("content", ())}
            found[entry].update(["needs body"] * body.get("required", False))
            for each in route.get("parameters", ()):
                found[entry].update(taken(each["name"], each["schema"], each["required"]))
            walk(_json_schema(body), f"{entry} body", sent=True)
            walk(_json_schema(route["responses"]["200"]), f"{entry} answer", sent=False)
    return found


def _json_schema(part):
    return part.get("content", {}).get("application/json", {}).get("schema", {})


def _undeclared(board):
    """The answers that the OpenAPI document calls just objects."""
    call = {"session_id": "s", "tool_name": "t", "success": True}
    answers = {
        "GET /health": board.get("/health"),
        "GET /api/v1/version": board.get("/api/v1/version"),
        "POST /executions": board.post("/executions", call),
        "POST /feedback": board.post("/feedback", {"execution_id": 1, "rating": 5}),
        "POST /rl/recommendations": board.post("/rl/recommendations", {}),
        "POST /sessions/{session_id}/finalize": board.post("/sessions/s/finalize"),
    }
    return {
        place: keys
        for route, answer in answers.items()
        for place, keys in keys_of(answer, f"{route} answer").items()
    }
