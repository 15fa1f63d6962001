"""A package of a monorepo writes paths from its own folder. The engine knows only paths from the repository's root."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tfdflow.model.config import Config
from tfdflow.model.documents import read_toml
from tfdflow.model.errors import UserError
from tfdflow.model.globs import under
from tfdflow.model.paths import CONFIG_FILE
from tfdflow.model.text import decode
from tfdflow.repo.checkout import Checkout


def seen_from_the_root(config: Config, folder: str) -> Config:
    if not folder:
        return config

    def globs(written: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(under(folder, glob) for glob in written)

    def path(written: str) -> str:
        return posixpath.normpath(posixpath.join(folder, written))

    changes: dict[str, Any] = {
        "folder": path(config.folder),
        "roadmap": path(config.roadmap),
        "plans": config.plans and path(config.plans),
        "docs": tuple(map(path, config.docs)),
        "lockfiles": globs(config.lockfiles),
        "copied": globs(config.copied),
        "keep": globs(config.keep),
        "protected": tuple(dict.fromkeys([*config.protected, *globs(config.protected)])),  # CI files lie at the root
        "routes": tuple(route.model_copy(update={"paths": globs(route.paths)}) for route in config.routes),
        "layers": tuple(layer.model_copy(update={"paths": globs(layer.paths)}) for layer in config.layers),
    }
    return config.model_copy(update=changes)


def other_roadmaps(checkout: Checkout) -> Iterator[Path]:
    """The roadmaps of the repository's other projects. A task that a builder ticked there would never be built."""
    for file in checkout.git.fields("ls-files", "-z", "--", f":(glob)**/{CONFIG_FILE}"):
        folder = (checkout.root / file).parent
        settings = {}
        if folder == checkout.project:
            continue
        with suppress(UserError):  # its own runs will say what is wrong with it
            settings = read_toml(decode(checkout.git.read("HEAD", file) or b"", file), file)
        yield folder / str(settings.get("roadmap", Config.model_fields["roadmap"].default))
