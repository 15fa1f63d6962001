"""Every `tfdflow ...` command that the source, the templates and the docs suggest must parse."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from tfdflow.cli.app import app

ROOT = Path(__file__).parents[2]
ANY = "ANY"
"""Stands for what an f-string fills in."""
CLI = typer.main.get_command(app)
_QUOTED = re.compile(r"`(tfdflow [^`]+)`")
_AFTER_A_COLON = re.compile(r": +(tfdflow (?!ANY|.* the )[^`\n]+?)\.?$", re.MULTILINE)
_IN_A_SCRIPT = re.compile(r"^[$#]? *(?:\w+=\S+ +)*(?:\S*/)?(tfdflow [^\n]+)", re.MULTILINE)
_PLACEHOLDER = re.compile(r"[A-Z][A-Z|._-]*|<.*>|…")


def in_python(text):
    def words(node):
        if isinstance(node, ast.JoinedStr):
            return "".join(part.value if isinstance(part, ast.Constant) else ANY for part in node.values)
        return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""

    nodes = list(ast.walk(ast.parse(text)))
    parts = {part for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    for node in nodes:
        if node not in parts:
            yield from _QUOTED.findall(words(node)) + _AFTER_A_COLON.findall(words(node))
        # views.words.command(sidecar, "status", repo_as_option=False)
        match node:
            case ast.Call(ast.Name("command"), [_, arguments], keywords) if words(arguments):
                yield f"tfdflow {words(arguments)} {'' if keywords else '--repo '}{ANY}"


def in_markdown(text):
    for token in MarkdownIt().enable("table").parse(text):
        if token.type in ("fence", "code_block") and token.info in ("", "sh", "bash", "shell", "console"):
            yield from _IN_A_SCRIPT.findall(token.content.replace("\\\n", ""))
        for child in token.children or ():
            if child.type == "code_inline" and child.content.startswith("tfdflow "):
                yield child.content


def suggestions():
    files = [ROOT / "README.md"]
    files += (file for top in ("tfdflow", "workflows", "sidecar_templates", "docs") for file in (ROOT / top).rglob("*"))
    readers = {".py": in_python, ".md": in_markdown} | dict.fromkeys((".jinja", ".html", ".yaml"), _QUOTED.findall)
    for file in files:
        if file.suffix in readers:
            yield from ((file.relative_to(ROOT), line) for line in readers[file.suffix](file.read_text()))


def problem(line):
    """A mention may leave out what a command requires, but whatever it does give must fit."""
    line = re.sub(r"\.\.\.|[][]", "", re.split(r" (?:\||&&|>|&|#)(?: |$)", line)[0])
    words, command = shlex.split(line)[1:], CLI
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        name = words.pop(0)
        if _PLACEHOLDER.fullmatch(name):
            return None
        if unknown := [each for each in name.split("|") if each not in command.commands]:
            return f"no command {unknown[0]}"
        command = command.commands[name.split("|")[0]]
    context = command.context_class(command, parent=CLI.context_class(CLI, **CLI.context_settings))
    try:
        _, extra, _ = command.make_parser(context).parse_args(words)
    except Exception as error:
        return error.format_message()
    return f"extra words {extra}" if extra else None


def test_every_suggested_command_parses():
    found = set(suggestions())
    assert {file.parts[0] for file, _ in found} >= {"tfdflow", "sidecar_templates", "docs"}
    wrong = sorted(f"{file}: {line}: {why}" for file, line in found if (why := problem(line)))
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize(
    "source",
    [
        'raise UserError("it broke", "See `tfdflow statuss`.")',
        'say(f"Go on with: tfdflow resume --task {task}")',
        'fix = f"`tfdflow skip {task} {repo}`"',
        'fix = "Run `tfdflow workflow verify`"',
        'fix = "Run `tfdflow retry 1.1 --note`"',
        'command(sidecar, "status")',
    ],
)
def test_a_wrong_suggestion_is_caught(source):
    (line,) = in_python(source)
    assert problem(line)
