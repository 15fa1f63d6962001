"""JavaScript and TypeScript imports, read with tree-sitter."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from posixpath import dirname, splitext

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from tfdflow.layers.modules import EVERYTHING, Import, Module, ParseError
from tfdflow.layers.specifiers import Resolver

_GRAMMARS = {".tsx": tree_sitter_typescript.language_tsx}
_GRAMMARS |= dict.fromkeys((".ts", ".mts", ".cts"), tree_sitter_typescript.language_typescript)
_QUERY = """
[(import_statement) (export_statement)] @statement
(call_expression function: (import) arguments: (arguments [(string) (template_string)] @called))
(call_expression function: (identifier) @name (#eq? @name "require") arguments: (arguments (string) @called))
"""
# Valid code that the grammars reject, each with a replacement that they accept. Line numbers stay the same.
_GRAMMAR_GAPS: tuple[tuple[bytes, bytes | Callable[[re.Match[bytes]], bytes]], ...] = (
    (rb"(?ms)^[ \t]*(?://[^\n]*|/\*.*?(?:\*/|\Z))", lambda comment: b"\n" * comment[0].count(b"\n")),
    (rb"((?<!=)>|[\w\])}'\"])(\r?\n\s*<\s*[A-Zc])", rb"\1;\2"),  # a generic overload, after no semicolon
    (rb"\bexport +type +\*", rb"export *"),
    (rb"([<,]\s*)(?:in out|in|out) +(?=[A-Z_])", rb"\1"),  # variance of a type parameter
    (rb"\bimport\((\s*)['\"][^'\"\n]*['\"](\s*)\)", rb"\1imported\2"),  # as a type
    (rb"(?<=\w)<[^`\n]{1,200}>`", rb"`"),  # type arguments of a tagged template
    (rb"&", rb"|"),  # bare, in JSX
)


class ScriptReader:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    def read(self, path: str, source: bytes) -> Module:
        parser, query = _tools(_GRAMMARS.get(splitext(path)[1], tree_sitter_javascript.language))
        tree = parser.parse(source).root_node
        captures = QueryCursor(query).captures(tree)
        calls = captures.get("called", [])
        if tree.has_error:
            for gap, stand_in in _GRAMMAR_GAPS:
                source = re.sub(gap, stand_in, source)
            tree = parser.parse(source).root_node
            if tree.has_error:
                raise ParseError(_first_error(tree).start_point[0] + 1, "syntax error")
            captures = QueryCursor(query).captures(tree)
            calls += captures.get("called", [])
        return self._module(dirname(path), captures.get("statement", []), calls)

    def _module(self, folder: str, statements: list[Node], calls: list[Node]) -> Module:
        module = Module()
        imported: dict[str | None, Import] = {}  # by local name

        def link(node: Node, specifier: Node, name: str | None = None, offered_as: str | None = None) -> Import | None:
            target = self._resolver.resolve(folder, _text(specifier)[1:-1])
            if not target:
                return None
            module.imports.append(Import(node.start_point[0] + 1, target, name, offered_as))
            return module.imports[-1]

        for argument in calls:
            link(argument, argument)
        # Imports go first, since an export may name what a later line imports.
        for node in sorted(statements, key=lambda node: node.type == "export_statement"):
            specifier = next(iter(_children(node, "import_require_clause")), node).child_by_field_name("source")
            bindings = list(_bindings(node))
            if node.type == "import_statement" and specifier:
                for name, local in bindings or [(None, None)]:
                    if found := link(node, specifier, name):
                        imported[local] = found
                continue
            module.names |= {*_declared(node), *(alias for _, alias in bindings if alias)}
            if specifier:
                for name, alias in bindings or [(None, None)]:
                    link(node, specifier, name, alias)
            else:
                module.imports += [replace(imported[n], offered_as=alias) for n, alias in bindings if n in imported]
        return module


@cache
def _tools(grammar: Callable[[], object]) -> tuple[Parser, Query]:
    language = Language(grammar())
    return Parser(language), Query(language, _QUERY)


def _bindings(node: Node) -> Iterator[tuple[str | None, str | None]]:
    """Each name that an import or export statement takes, with the name it gives it."""
    for child in node.children:
        if child.type in ("import_clause", "named_imports", "export_clause"):
            yield from _bindings(child)
        elif child.type in ("import_specifier", "export_specifier"):
            name = child.child_by_field_name("name")
            yield _text(name), _text(child.child_by_field_name("alias") or name)
        elif child.type in ("namespace_import", "namespace_export"):
            yield None, _text(child.children[-1])
        elif child.type == "identifier":
            yield ("default", _text(child)) if node.type == "import_clause" else (_text(child), "default")
        elif child.type == "*":
            yield EVERYTHING, EVERYTHING


def _declared(export: Node) -> Iterator[str]:
    if declaration := export.child_by_field_name("declaration"):
        if declaration.type == "ambient_declaration":
            declaration = declaration.children[1]
        for node in declaration, *_children(declaration, "variable_declarator"):
            if name := node.child_by_field_name("name"):
                yield _text(name)


def _first_error(node: Node) -> Node:
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    return node


def _children(node: Node, kind: str) -> list[Node]:
    return [child for child in node.children if child.type == kind]


def _text(node: Node | None) -> str:
    return node.text.decode(errors="replace") if node and node.text else ""
