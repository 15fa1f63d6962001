"""Python imports, read with `ast` and resolved to files."""

import ast
import sys
import warnings
from collections.abc import Iterator
from functools import cache
from posixpath import basename, dirname, join, normpath

from tfdflow.layers.modules import Import, Module, ParseError

SUFFIXES = (".py", ".pyi")


class PythonReader:
    def __init__(self, files: set[str]) -> None:
        self._files = files
        self._packages = {dirname(path) for path in files if basename(path) == "__init__.py"}
        projects = {dirname(path) for path in files if basename(path) in ("pyproject.toml", "setup.py")} | {""}
        roots = projects | {join(folder, "src") for folder in projects} | set(map(dirname, self._packages))
        # A folder of fixtures or examples deep in the tree is the least likely to be meant.
        self._roots = sorted(roots - self._packages, key=lambda root: (root.count("/"), root))
        self._absolute = cache(self._find_absolute)

    def read(self, path: str, source: bytes) -> Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            reason = f"{getattr(error, 'msg', 'too deep or not text')} (read as Python 3.{sys.version_info.minor})"
            raise ParseError(getattr(error, "lineno", None) or 1, reason) from None
        module = Module(names=set(_defined(tree)))
        dynamic = b"import_module" in source or b"__import__" in source
        for node in ast.walk(tree) if dynamic else _statements(tree):
            if isinstance(node, ast.Import | ast.ImportFrom | ast.Call):
                module.imports += self._imports(node, dirname(path))
        module.names |= {found.offered_as for found in module.imports if found.offered_as}
        return module

    def _imports(self, node: ast.Import | ast.ImportFrom | ast.Call, folder: str) -> Iterator[Import]:
        match node:
            case ast.Import(names=aliases):
                for alias in aliases:
                    if target := self._find(folder, alias.name):
                        yield Import(node.lineno, target, None, alias.asname)
            case ast.ImportFrom(module=source, names=aliases, level=level):
                for alias in aliases:
                    if target := self._find(folder, ".".join(filter(None, [source, alias.name])), level):
                        yield Import(node.lineno, target, None, alias.asname or alias.name)
                    elif target := self._find(folder, source or "", level):
                        yield Import(node.lineno, target, alias.name, alias.asname or alias.name)
            case ast.Call(
                func=ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                args=[ast.Constant(str(name)), *_],
            ):
                dotted = name.lstrip(".")
                if target := self._find(folder, dotted, level=len(name) - len(dotted)):
                    yield Import(node.lineno, target)

    def _find(self, folder: str, dotted: str, level: int = 0) -> str | None:
        if level:
            return self._file(normpath(join(folder, *[".."] * (level - 1), *dotted.split("."))))
        return None if dotted in sys.stdlib_module_names else self._absolute(folder, dotted)

    def _find_absolute(self, folder: str, dotted: str) -> str | None:
        above = [folder]
        while above[-1]:
            above.append(dirname(above[-1]))
        roots = [root for root in above if not root or root not in self._packages] + self._roots
        return next(filter(None, (self._file(join(root, dotted.replace(".", "/"))) for root in roots)), None)

    def _file(self, stem: str) -> str | None:
        candidates = f"{stem}/__init__.py".removeprefix("./"), f"{stem}.py", f"{stem}.pyi"
        return next((path for path in candidates if path in self._files), None)


def _statements(tree: ast.Module) -> list[ast.AST]:
    """Every statement at any depth. This is much quicker than `ast.walk`, since it leaves out expressions."""
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        for block in "body", "orelse", "finalbody", "handlers", "cases":
            nodes += getattr(node, block, ())
    return nodes


def _defined(tree: ast.Module) -> Iterator[str]:
    for node in tree.body:
        match node:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.Assign([ast.Name(name), *_]) | ast.AnnAssign(ast.Name(name)):
                yield name
