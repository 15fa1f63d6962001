"""Getting the reply's schema to the model."""

import json

from tfdflow.agents.reading import Json
from tfdflow.model.calls import Call

_KEPT = ("type", "enum", "const")
_HINTS = ("default", "pattern", "format", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")


def prompt_with_schema(call: Call) -> str:
    schema = json.dumps(call.reply_schema, ensure_ascii=False)
    return f"{call.prompt}\n\nEnd your last message with one JSON object that fits this JSON Schema:\n{schema}\n"


class _NotStrict(Exception):
    pass


def strict(schema: Json) -> Json | None:
    """The schema as OpenAI's strict mode takes it, or None if it allows values or keys that it does not list.

    Every property becomes required. What strict mode may refuse moves into the description, and the host checks it.
    """
    try:
        return _strict(schema)
    except _NotStrict:
        return None


def _strict(node: object) -> Json:
    if not isinstance(node, dict) or not node.keys() & {*_KEPT, "$ref", "anyOf", "oneOf"}:
        raise _NotStrict
    result = {key: node[key] for key in _KEPT if key in node}
    if "$defs" in node:
        result["$defs"] = {name: _strict(definition) for name, definition in node["$defs"].items()}
    if "$ref" in node:
        return result | {"$ref": node["$ref"]}
    if choices := node.get("anyOf") or node.get("oneOf"):
        result["anyOf"] = [_strict(choice) for choice in choices]
    if node.get("type") == "array":
        result["items"] = _strict(node.get("items"))
    if node.get("type") == "object":
        if "properties" not in node or isinstance(node.get("additionalProperties"), dict):
            raise _NotStrict
        properties = {name: _strict(value) for name, value in node["properties"].items()}
        result |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    hints = [f"({key}: {json.dumps(node[key])})" for key in _HINTS if key in node]
    if description := " ".join([node.get("description", ""), *hints]).strip():
        result["description"] = description
    return result
