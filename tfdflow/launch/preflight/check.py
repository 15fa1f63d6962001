"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

type CheckStatus = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: CheckStatus
    """Only what is certain to stop a run is "failed", since that cannot be overruled."""
    text: str
    fix: str = ""

    def __str__(self) -> str:
        if self.fix:
            return f"{self.name}: {self.text}\n{self.fix}"
        return f"{self.name}: {self.text}"
