"""A package of a monorepo writes paths from its own folder. The engine knows only paths from the repository's root."""

import posixpath
from typing import Any

from tfdflow.model.config import Config
from tfdflow.model.globs import under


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
