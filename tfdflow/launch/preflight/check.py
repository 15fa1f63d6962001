"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    """Only what is certain to stop a run is "failed", since that cannot be overruled."""
    text: str
    fix: str = ""

    def __str__(self) -> str:
        return f"{self.name}: {self.text}" + f"\n{self.fix}" * bool(self.fix)
