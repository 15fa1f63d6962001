"""A view first gathers facts, which are what `--json` prints, and then puts them into words."""

from typing import Any

type Facts = dict[str, Any]
