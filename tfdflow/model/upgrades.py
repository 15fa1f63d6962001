"""Reading what an earlier release stored in another shape. The journal itself is never rewritten."""

from typing import Any


def upgrade_reply(reply: dict[str, Any]) -> None:
    """0.1.0 named the owners of a plan's work items only inside the proposal that the plan was made from."""
    if "items" in reply and "team" in reply and "owners" not in reply:
        reply["owners"] = {stream["id"]: stream["member"] for stream in reply["team"]["workstreams"]}
