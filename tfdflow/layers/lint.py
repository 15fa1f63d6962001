"""Finds the imports that point from a lower layer to a higher one."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tfdflow.layers import python, specifiers
from tfdflow.layers.modules import EVERYTHING, Import, Module, ParseError
from tfdflow.model.config import Layer
from tfdflow.model.globs import matching
from tfdflow.repo.listing import files_in

# It loads tree-sitter, which only JavaScript and TypeScript files need.
lazy from tfdflow.layers.scripts import ScriptReader

MAX_BYTES = 2_000_000
_SUFFIXES = python.SUFFIXES + specifiers.SUFFIXES
_DEFAULT_NAMES = {
    "Types": ("types",),
    "Config": ("config", "settings"),
    "Repo": ("repo", "repos", "repository", "repositories"),
    "Service": ("service", "services"),
    "Runtime": ("runtime",),
    "UI": ("ui", "components", "pages", "views"),
}
_TESTS = ("!**/test/**", "!**/tests/**", "!**/__tests__/**", "!test_*", "!*_test.py", "!*.test.*", "!*.spec.*")


def default_layers() -> list[Layer]:
    """A folder or a file of the layer's name, anywhere. Tests may import what they like."""
    return [
        Layer(name=layer, paths=(*(glob for name in names for glob in (f"{name}/", f"{name}.*")), *_TESTS))
        for layer, names in _DEFAULT_NAMES.items()
    ]


@dataclass(frozen=True, order=True)
class LayerProblem:
    file: str
    line: int
    message: str
    why: str
    fix: str


@dataclass
class LayerReport:
    files: dict[str, int]
    """How many source files each layer has, lowest layer first."""
    problems: list[LayerProblem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def lint(root: Path, layers: Sequence[Layer]) -> LayerReport:
    """With no layers, the default ones apply, and those need not all exist."""
    files = files_in(root)
    report = _Lint(root, layers or default_layers(), files).run()
    report.warnings = _unmatched_globs(layers, files)
    return report


def _unmatched_globs(layers: Sequence[Layer], files: list[str]) -> list[str]:
    """A warning for each glob that matches no file. An exclusion that matches none is fine."""
    return [
        f"the glob '{glob}' of layer {layer.name} matches no file"
        for layer in layers
        for glob in layer.paths
        if not glob.startswith("!") and not matching([glob], files)
    ]


def _ranks(layers: Sequence[Layer], files: list[str]) -> dict[str, int]:
    """The position in `layers` of each file's layer."""
    claims = defaultdict(list)
    for rank, layer in enumerate(layers):
        for path in matching(layer.paths, files):
            claims[path].append(rank)
    return {
        path: max(ranks, key=lambda rank: _specificity(layers[rank], path)) if len(ranks) > 1 else ranks[0]
        for path, ranks in claims.items()
    }


def _specificity(layer: Layer, path: str) -> tuple[int, int]:
    """`src/types/` beats `src/`, as it names more. Between equals the outer folder wins: `ui/types.ts` is UI."""
    parts = path.split("/")
    steps = ["/".join(parts[:depth]) + "/" for depth in range(1, len(parts))] + [path]
    scores = []
    for glob in layer.paths:
        if matched := matching([glob], steps):
            named_parts = [part for part in glob.split("/") if part.strip("*")]
            scores.append((len(named_parts), -len(matched[0])))
    return max(scores)


class _Lint:
    def __init__(self, root: Path, layers: Sequence[Layer], files: list[str]) -> None:
        self._root = root
        self._files = set(files)
        self._names = [layer.name for layer in layers]
        self._ranks = _ranks(layers, files)
        self._python = python.PythonReader(self._files)
        self._modules: dict[str, Module] = {}
        self._problems: set[LayerProblem] = set()

    @cached_property
    def _scripts(self) -> ScriptReader:
        return ScriptReader(specifiers.Resolver(self._root, self._files))

    def run(self) -> LayerReport:
        sources = [path for path in self._ranks if path.endswith(_SUFFIXES)]
        for path in sources:
            for found in self._module(path).imports:
                for target in self._layered_sources(found):
                    if self._ranks[target] > self._ranks[path]:
                        self._problems.add(self._violation(path, found, target))
        sizes = Counter(self._names[self._ranks[path]] for path in sources)
        return LayerReport({name: sizes[name] for name in self._names}, sorted(self._problems))

    def _module(self, path: str) -> Module:
        if path not in self._modules:
            try:
                self._modules[path] = self._read(path) if path.endswith(_SUFFIXES) else Module()
            except ParseError as error:
                why = "Its imports cannot be checked, so it cannot pass."
                fix = f'Correct the file. If it is generated or a fixture, add "!/{path}" to its layer\'s paths.'
                self._problems.add(LayerProblem(path, error.line, f"cannot parse: {error}", why, fix))
                self._modules[path] = Module()
        return self._modules[path]

    def _read(self, path: str) -> Module:
        if (self._root / path).stat().st_size > MAX_BYTES:
            raise ParseError(1, f"larger than {MAX_BYTES:,} bytes")
        reader = self._python if path.endswith(python.SUFFIXES) else self._scripts
        return reader.read(path, (self._root / path).read_bytes())

    def _layered_sources(self, start: Import) -> Iterator[str]:
        """The imported file or, if that is in no layer, the files from which it re-exports the imported name."""
        waiting = [(start.target, start.name)]
        seen = set()
        while waiting:
            path, name = waiting.pop()
            if path in self._ranks:
                yield path
            elif name and (path, name) not in seen:
                seen.add((path, name))
                module = self._module(path)
                for found in module.imports:
                    if found.offered_as and name in (found.offered_as, EVERYTHING):
                        waiting.append((found.target, found.name))
                    elif found.offered_as == EVERYTHING and self._comes_from(found.target, name, path):
                        waiting.append((found.target, name))

    def _comes_from(self, source: str, name: str, index: str) -> bool:
        """Whether `index` has `name` only because it re-exports everything from `source`."""
        if name in self._module(index).names:
            return False
        paths = [source]
        for path in paths:
            module = self._module(path)
            if name in module.names:
                return True
            paths += {found.target for found in module.imports if found.offered_as == EVERYTHING} - {index, *paths}
        return False

    def _violation(self, path: str, found: Import, target: str) -> LayerProblem:
        low = self._names[self._ranks[path]]
        high = self._names[self._ranks[target]]
        through = f" through {found.target}" if found.target != target else ""
        return LayerProblem(
            path,
            found.line,
            f"{low} imports {target}{through}, which is in the higher layer {high}",
            f"Imports only point down ({' < '.join(self._names)}), so that {low} works and is tested without {high}.",
            f"Move what is needed down into {low} or below, have {high} pass it in, or move this code up into {high}.",
        )
