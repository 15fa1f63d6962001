"""Whether the model that answered is the one that was asked for."""

import re
from typing import Literal

type Proof = Literal["verified", "unverified", "mismatch"]

_CHOSEN_BY_THE_CLI = {"auto", "default", "best", "opusplan"}
_RELEASE = re.compile(r"\d{3,}|v\d+|latest|preview")


def proof(asked: str | None, reported: str | None) -> Proof:
    """An alias is answered by any model of its family, and a numbered model by any dated release of it."""
    wanted = _words(asked)
    answered = _words(reported)
    if not wanted or not answered or wanted[0] in _CHOSEN_BY_THE_CLI:
        return "unverified"
    if not any(character.isdigit() for character in "".join(wanted)):
        return "verified" if set(wanted) <= set(answered) else "mismatch"
    if _is_release_of(answered, wanted) or _is_release_of(wanted, answered):
        return "verified"
    return "mismatch"


def _is_release_of(longer: list[str], shorter: list[str]) -> bool:
    """Whether `longer` is `shorter` with no more than a provider's prefix before it and a release after it."""
    for start in range(len(longer)):
        end = start + len(shorter)
        if longer[start:end] == shorter and (end == len(longer) or _RELEASE.fullmatch(longer[end])):
            return True
    return False


def _words(model: str | None) -> list[str]:
    """The parts of a model's name. An option in brackets, such as the size of the context window, is left out."""
    return re.findall(r"[a-z0-9]+", (model or "").lower().partition("[")[0])
