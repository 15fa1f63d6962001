"""JSON that a person saved."""

import json
from typing import Any

from tfdflow.model.errors import UserError


def read_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name}:{getattr(error, 'lineno', 1)}: {error}", "Correct the JSON.") from None
