"""Figures and commands as people read them."""

import shlex
from pathlib import Path

from tfdflow.sidecar.layout import Sidecar


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def command(sidecar: Sidecar, arguments: str, *, repo_as_option: bool = True) -> str:
    """A tfdflow command that works from the folder in which the operator stands."""
    if Path.cwd().is_relative_to(sidecar.repo):
        return f"tfdflow {arguments}"
    return f"tfdflow {arguments} {'--repo ' * repo_as_option}{shlex.quote(str(sidecar.repo))}"
