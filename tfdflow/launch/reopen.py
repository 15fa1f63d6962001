"""Opening a run that is on record, for `resume`, perhaps with a corrected config."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path

from tfdflow.engine.site import Site
from tfdflow.launch.prepare import open_clone
from tfdflow.model import events
from tfdflow.model.errors import UserError
from tfdflow.project.run_settings import (
    check_names,
    resolved,
    source_of,
)
from tfdflow.project.settings import load_config
from tfdflow.repo.checkout import Checkout
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.journal import Journal
from tfdflow.sidecar.stored_run import read_settings, write_settings


def reopen(database: Database, run: str, config_file: Path | None, tell: Callable[[str], None]) -> Site:
    """The site of a run on record. A corrected config replaces the frozen one, and the change is noted."""
    settings = read_settings(database, run)
    project = database.sidecar.repo / settings.project
    checkout, old = Checkout(project if project.is_dir() else database.sidecar.repo), settings.config
    if config_file:
        new = load_config(checkout.project, config_file)
        base = old.base if settings.base_is_given else new.base or old.base
        # The remote changes only if the file says so, whatever has become of git's settings.
        new = resolved(checkout, new, base=base).model_copy(update={"remote": new.remote or old.remote})
        new = new.model_copy(
            update={"limits": new.limits.model_copy(update={"max_calls": new.limits.max_calls or old.limits.max_calls})}
        )
        if fixed := [key for key in ("base", "roadmap", "land") if getattr(new, key) != getattr(old, key)]:
            fix = "Put it back. To change it, skip this run's tasks and start a new run."
            raise UserError(f"`{fixed[0]}` cannot change within a run, and was '{getattr(old, fixed[0])}'", fix)
        if settings.lands and old.gates and not new.gates:
            raise UserError(f"{config_file} sets no gates", 'Add them, as in gates = ["make test"].')
        before, after = _flat(old.model_dump(mode="json")), _flat(new.model_dump(mode="json"))
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        changes = [
            f"{key}: changed" if ".env." in key else f"{key}: {before.get(key)} -> {after.get(key)}" for key in keys
        ]
        settings = settings.model_copy(update={"config": new, "config_source": source_of(config_file)})
        check_names(settings, checkout)
        write_settings(database, run, settings)
        note = "\n".join([f"config changed, from {config_file}", *changes])
        Journal(database, run).append(events.Noted(text=note))
        tell(note)
    elif (source := settings.config_source) and Path(source[0]).is_file() and source_of(Path(source[0])) != source:
        apply = f"tfdflow resume --run {run} --config {shlex.quote(source[0])}"
        tell(f"{source[0]} has changed, but the run keeps the config that it had. To apply it, stop and run: {apply}")
    return Site(checkout, open_clone(checkout), settings.config, uses_roadmap=settings.uses_roadmap)


def _flat(table: dict[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in table.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: json.dumps(value)}
    return flat
