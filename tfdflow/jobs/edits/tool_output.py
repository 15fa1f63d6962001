"""Telling what tools leave behind from what a builder wrote. Both are judged by their paths alone."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence

_TOOL_FOLDERS = {
    *("node_modules", "bower_components", ".pnpm-store", ".npm", ".next", ".nuxt", ".svelte-kit", ".turbo"),
    *(".parcel-cache", ".nyc_output", ".venv", "site-packages", "__pycache__", "__pypackages__", ".eggs", ".tox"),
    *(".nox", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".ipynb_checkpoints", "htmlcov"),
    *(".gradle", ".terraform", ".dart_tool", ".stack-work", "dist-newstyle", ".zig-cache", "CMakeFiles"),
}
MARKS_OF_A_TOOL_FOLDER = ("pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt")
_TOOL_FILE = re.compile(r"\.DS_Store|\.coverage|\.eslintcache|nohup\.out|.*\.(pyc|orig|rej|swp|tsbuildinfo)")
_OUTPUT_FOLDERS = {
    *("dist", "build", "_build", "out", "target", "obj", "bin", "site", "_site", "public", "coverage", "vendor"),
    *("deps", "gen", "generated", "__generated__", "tmp", "temp", "cache", "venv", "env", "storybook-static"),
}
_SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|vue|svelte|go|rs|rb|java|kt|scala|swift|[ch](pp)?|cc|cs|php|exs?|erl|hs|lua|dart|zig|sh|sql"
    r"|s?css|proto|tf)$"
)
_GENERATED = re.compile(r"\.(min|d|pb|g|gen|generated|bundle)\.\w+$|_pb2(_grpc)?\.py$|(^|/)_version\.py$")
_COMPILED_FROM = {".js": (".ts", ".tsx", ".jsx", ".coffee"), ".css": (".scss", ".less"), ".c": (".pyx", ".y", ".l")}
MOST_WRITTEN_BY_HAND = 50
"""More ignored files than this in one call are a build's output."""


def made_by_tools(added: Collection[str]) -> dict[str, str]:
    """Each path that a tool left, with the file or the outermost folder that shows it. A folder ends in a slash."""
    marked = {posixpath.dirname(path) for path in added if posixpath.basename(path) in MARKS_OF_A_TOOL_FOLDER}
    found = {}
    for path in added:
        *folders, name = path.split("/")
        for depth, folder in enumerate(folders, 1):
            if is_a_tool_folder(folder) or (marked and "/".join(folders[:depth]) in marked):
                found[path] = "/".join(folders[:depth]) + "/"
                break
        else:
            if _TOOL_FILE.fullmatch(name):
                found[path] = path
    return found


def is_a_tool_folder(name: str) -> bool:
    return name in _TOOL_FOLDERS or name.endswith(".egg-info")


def is_output(folder: str, planned: Sequence[str]) -> bool:
    """Whether an ignored folder holds build output. Under `src`, or if the plan names it, a usual name is no proof."""
    parts = folder.split("/")
    if is_a_tool_folder(parts[-1]):
        return True
    is_usual = parts[-1] in _OUTPUT_FOLDERS or parts[-1].startswith(".")
    return is_usual and "src" not in parts and not any(parts[-1] in glob.split("/") for glob in planned)


def named_by(planned: Iterable[str]) -> set[str]:
    """The paths that a plan gives outright."""
    return {glob.removeprefix("./").lstrip("/") for glob in planned}


def likely_source(ignored: Collection[str], tracked: Iterable[str], planned: Sequence[str]) -> list[str]:
    """The ignored files that a person would take for part of the work."""
    names = {posixpath.basename(path) for path in tracked}

    def is_compiled(path: str) -> bool:
        stem, ending = posixpath.splitext(posixpath.basename(path))
        return any(stem + source in names for source in _COMPILED_FROM.get(ending, ()))

    likely = [
        path for path in ignored if _SOURCE.search(path) and not _GENERATED.search(path) and not is_compiled(path)
    ]
    if len(likely) > MOST_WRITTEN_BY_HAND:
        likely = []
    return sorted({*likely, *named_by(planned).intersection(ignored)})
