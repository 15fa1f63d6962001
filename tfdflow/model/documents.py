"""YAML and TOML files read into models, with every error tied to its file and line."""

import difflib
import json
import re
import tomllib
from collections.abc import Callable, Sequence
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from tfdflow.model.errors import UserError

Location = Sequence[str | int]
MAX_DEPTH = 20
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class Misplaced(ValueError):
    """Raised by a validator that knows which key, below its own model, is at fault."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(message)
        self.location = location


def did_you_mean(word: str, choices: Sequence[str]) -> str:
    close = difflib.get_close_matches(word, choices, n=1)
    return f" (did you mean '{close[0]}'?)" if close else ""


def from_yaml[M: BaseModel](model: type[M], text: str, name: str) -> M:
    return validated(model, read_yaml(text, name), name, lambda location: yaml_line(text, location))


def read_yaml(text: str, name: str) -> Any:
    try:
        _check_shape(text, name)
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}:{mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or error
        raise UserError(f"{place}: {problem}", "Correct the YAML: indent with spaces, and quote odd text.") from None


def _check_shape(text: str, name: str) -> None:
    """Refuse what PyYAML would take silently or slowly: repeated keys, aliases and deep nesting."""
    open_nodes: list[list[str | None] | None] = []  # a mapping's keys and values so far; None for a list
    for event in yaml.parse(text, _Loader):
        place = f"{name}:{event.start_mark.line + 1 if event.start_mark else 1}"
        if isinstance(event, yaml.AliasEvent):
            raise UserError(f"{place}: YAML aliases are not supported", "Write the value out, or quote a leading '*'.")
        if isinstance(event, yaml.NodeEvent) and open_nodes and (seen := open_nodes[-1]) is not None:
            value = event.value if isinstance(event, yaml.ScalarEvent) else None
            if value is not None and len(seen) % 2 == 0 and value in seen[::2]:
                raise UserError(f"{place}: '{value}' is given twice", "Remove or rename one.")
            seen.append(value)
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append([] if isinstance(event, yaml.MappingStartEvent) else None)
            if len(open_nodes) > MAX_DEPTH:
                raise UserError(f"{place}: nested more than {MAX_DEPTH} deep", "Flatten it.")
        elif isinstance(event, yaml.CollectionEndEvent):
            open_nodes.pop()


def yaml_line(text: str, location: Location) -> int:
    node, line = yaml.compose(text, _Loader), 1
    for part in location:
        if isinstance(node, yaml.MappingNode):
            marked, node = next(((k, v) for k, v in node.value if k.value == str(part)), (None, node))
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            marked = node = node.value[part]
        else:
            break
        line = marked.start_mark.line + 1 if marked else line
    return line


def read_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        place = f"{name}:{line[1]}" if line else name
        raise UserError(f"{place}: {error}", 'Correct the TOML: text needs straight quotes, "like this".') from None


def toml_line(text: str, location: Location) -> int:
    """The line of the deepest key of `location` that is written out; tomllib keeps no positions."""
    position = 0
    for part in location:
        key = re.compile(rf"(?m)^[ \t]*(?:\[+[^]\n#]*?)?(?<![\w-])[\"']?{re.escape(str(part))}[\"']?[ \t]*[]=.]")
        if isinstance(part, str) and (found := key.search(text, position)):
            position = found.start()
    return text.count("\n", 0, position) + 1


def validated[M: BaseModel](
    model: type[M], data: Any, name: str, line_of: Callable[[Location], int] | None = None
) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        lines = []
        for problem in error.errors()[:10]:
            cause = problem.get("ctx", {}).get("error")
            location = (*problem["loc"], *getattr(cause, "location", ()))
            message = str(cause or problem["msg"])
            if problem["type"] == "extra_forbidden":
                message = _unknown_key(str(location[-1]), model)
            elif problem["type"] == "model_type":
                message = _not_a_mapping(problem["ctx"]["class_name"], model)
            place = f"{name}:{line_of(location)}" if line_of else name
            lines.append(": ".join(filter(None, [place, ".".join(map(str, location)), message])))
        raise UserError("\n".join(lines), f"Correct {name} and try again.") from None


def _not_a_mapping(part: str, model: type[BaseModel]) -> str:
    schema = model.model_json_schema()
    keys = list(schema.get("$defs", {}).get(part, schema).get("properties", ()))
    return f"expected keys and values here, such as {' and '.join(keys[:2])}"


def _unknown_key(key: str, model: type[BaseModel]) -> str:
    schema = model.model_json_schema()
    if key in schema.get("properties", ()):
        return "this key belongs at the top level: not indented, and before any [table]"
    keys = [key for part in (schema, *schema.get("$defs", {}).values()) for key in part.get("properties", ())]
    return "this key belongs in another part of the file" if key in keys else f"unknown key{did_you_mean(key, keys)}"


def from_json[M: BaseModel](model: type[M], text: str, name: str) -> M:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is not JSON: {error}", "Give one JSON object.") from None
    return validated(model, data, name)
