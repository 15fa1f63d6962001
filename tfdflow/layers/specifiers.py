"""Which file a JavaScript or TypeScript import specifier names."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from posixpath import basename, dirname, join, normpath, splitext
from typing import Any

from tfdflow.model.errors import UserError
from tfdflow.model.json_text import read_json
from tfdflow.sidecar.files import read_text

SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs")
_ENDINGS = (*SUFFIXES, ".d.ts")
_STRING = r'("(?:[^"\\\n]|\\.)*")'


class Resolver:
    def __init__(self, root: Path, files: set[str]) -> None:
        self._root = root
        self._files = files
        self._manifests = sorted(path for path in files if basename(path) == "package.json")
        self._json = cache(self._read_json)
        self._options = cache(self._find_options)
        self._workspaces = cache(self._find_workspaces)
        self.resolve = cache(self._resolve)

    def _resolve(self, folder: str, specifier: str) -> str | None:
        for place in map(normpath, self._places(folder, specifier.partition("?")[0])):
            # TypeScript sources are imported by the name that they will have once compiled.
            stem = splitext(place)[0] if place.endswith(SUFFIXES) else place
            index = normpath(f"{place}/index")
            for path in (place, *(start + ending for start in (stem, index) for ending in _ENDINGS)):
                if path in self._files:
                    return path
        return None

    def _places(self, folder: str, specifier: str) -> Iterator[str]:
        if specifier.split("/")[0] in (".", ".."):
            yield join(folder, specifier)
            return
        options = self._options(folder)
        aliases_folder, aliases = options.get("paths", ("", {}))
        # As in TypeScript, an exact alias wins, and then the one with the longest text before its wildcard.
        for pattern in sorted(aliases, key=lambda pattern: ("*" in pattern, -pattern.find("*"))):
            if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)", 1), specifier):
                for target in _strings(aliases[pattern]):
                    yield join(options.get("baseUrl", aliases_folder), target.replace("*", "".join(found.groups())))
                break
        if "baseUrl" in options:
            yield join(options["baseUrl"], specifier)
        parts = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        if (package := self._workspaces().get("/".join(parts[:length]))) is not None:
            yield from (join(package, sources, *parts[length:]) for sources in ("src", ""))

    def _find_workspaces(self) -> dict[str, str]:
        names = {}
        for path in self._manifests:
            try:
                names[str(self._json(path).get("name"))] = dirname(path)
            except UserError:
                continue  # a template or a test fixture, which nothing can import
        return names

    def _find_options(self, folder: str) -> dict[str, Any]:
        for name in "tsconfig.json", "jsconfig.json":
            if join(folder, name) in self._files:
                return self._inherited(join(folder, name), set())
        return self._options(dirname(folder)) if folder else {}

    def _inherited(self, path: str, seen: set[str]) -> dict[str, Any]:
        """`baseUrl`, and `paths` with the folder that declared them."""
        seen.add(path)
        config = self._json(path)
        folder = dirname(path)
        # A root tsconfig.json often only refers to the tsconfig.app.json that holds the options.
        references = config.get("references")
        siblings = [r.get("path") for r in references if isinstance(r, dict)] if isinstance(references, list) else []
        options: dict[str, Any] = {}
        for other in _strings(siblings) + _strings(config.get("extends")):
            parent = normpath(join(folder, other)).removesuffix(".json") + ".json"
            if parent in self._files and parent not in seen:
                options |= self._inherited(parent, seen)
        if isinstance(own := config.get("compilerOptions"), dict):
            if isinstance(own.get("baseUrl"), str):
                options["baseUrl"] = join(folder, own["baseUrl"])
            if isinstance(own.get("paths"), dict):
                options["paths"] = folder, own["paths"]
        return options

    def _read_json(self, path: str) -> dict[str, Any]:
        """tsconfig.json allows comments and trailing commas."""
        text = read_text(self._root / path)
        for extra in r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*[]}])":
            text = re.sub(f"(?s){_STRING}|{extra}", lambda found: found[1] or "\n" * found[0].count("\n"), text)
        data = read_json(text.rstrip() or "{}", path)
        return data if isinstance(data, dict) else {}


def _strings(value: Any) -> list[str]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]
