"""Whether the model that answered is the one that was asked for."""

import re
from typing import Literal

Proof = Literal["verified", "unverified", "mismatch"]

_CHOSEN_BY_THE_CLI = {"auto", "default", "best", "opusplan"}
_RELEASE = re.compile(r"\d{3,}|v\d+|latest|preview")


def proof(asked: str | None, reported: str | None) -> Proof:
    """An alias is answered by any model of its family, and a numbered model by any dated release of it."""
    wanted, answered = _words(asked), _words(reported)
    if not wanted or not answered or wanted[0] in _CHOSEN_BY_THE_CLI:
        return "unverified"
    if not any(character.isdigit() for character in "".join(wanted)):
        return "verified" if set(wanted) <= set(answered) else "mismatch"
    for longer, shorter in (answered, wanted), (wanted, answered):
        for start in range(len(longer)):
            rest = longer[start + len(shorter) :]
            if longer[start : start + len(shorter)] == shorter and (not rest or _RELEASE.fullmatch(rest[0])):
                return "verified"
    return "mismatch"


def _words(model: str | None) -> list[str]:
    """Without an option in brackets, such as the size of the context window."""
    return re.findall(r"[a-z0-9]+", (model or "").lower().partition("[")[0])
