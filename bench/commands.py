"""Each command that answers at once, on a small and a large input."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.journals import make_large_journal
from bench.project import commit_all, heading, real_graphs, roadmap, row, timed, write
from tests.wiki.large import make_large_wiki
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar

Times = Iterator[tuple[str, float]]
REPEATS = 5
PROSE = "Success: the `parser` keeps *every* field of a [record](design.md#records), and says which line is wrong."


def _median(folder: Path, *lines: str, repeats: int = REPEATS) -> Times:
    for line in lines:
        times = [timed(folder, *line.split(), statuses=(0, 1)).seconds for _ in range(repeats)]
        yield f"`{line}`", statistics.median(times)


def journal(repo: Path, large: bool) -> Times:
    make_large_journal(repo, 50_000 if large else 50)
    yield from _median(repo, "--help", "status", "notes", "list", "result", "logs 1.1.1", "status --spend")
    slower = "logs", "export", "report --output ../report.html", "assess --no-agent", "gc --dry-run", "doctor"
    yield from _median(repo, *slower, "workflow check", repeats=3)
    began = time.time()
    timed(repo, "resume")
    query = "SELECT min(at) FROM events WHERE kind = 'JobStarted' AND at > ?"
    yield "`resume`, to its first job", Database(Sidecar.beside(repo)).value(query, began) - began


def roadmaps(repo: Path, large: bool) -> Times:
    graph = real_graphs()["novel-ralph-skill" if large else "spycatcher-harness"]
    config = 'gates = ["true"]\n[agents.none]\ncommand = ["true"]\n'
    write(
        repo, {"docs/roadmap.md": roadmap(graph, "\n  - ".join([PROSE] * (17 if large else 1))), "tfdflow.toml": config}
    )
    commit_all(repo)
    yield from _median(repo, "roadmap docs/roadmap.md", "run --dry-run")


def code(repo: Path, large: bool) -> Times:
    body = "\n".join(f"def part_{n}(value):\n    return [each + {n} for each in value]\n" for n in range(30))
    layers, count = ("types", "config", "service", "ui"), 1000 if large else 5
    files = {f"app/{layer}/m{n}.py": f"import app.types.m0\n{body}" for layer in layers for n in range(count)}
    write(repo, files)
    commit_all(repo)
    yield from _median(repo, "layers", "init --force", repeats=3)


def wiki(repo: Path, large: bool) -> Times:
    repo.mkdir()
    make_large_wiki(repo, *((1000, 5000) if large else (5, 20)))
    yield from _median(repo, "wiki lint --team-id product", "team list")


INPUTS: dict[str, tuple[Callable[[Path, bool], Times], str]] = {
    "journal": (journal, "50 and 50,000 jobs"),
    "roadmap": (roadmaps, "4 and 430 kB of roadmap"),
    "code": (code, "20 and 4,000 Python files"),
    "wiki": (wiki, "20 and 5,000 pages"),
}


def every_command(names: list[str]) -> None:
    heading("Commands, in seconds", "Command", "Inputs", "Small", "Large")
    for measure, inputs in (INPUTS[name] for name in names or INPUTS):
        with tempfile.TemporaryDirectory(prefix="tfdflow-bench-") as scratch:
            small, large = (dict(measure(Path(scratch, str(large)), large)) for large in (False, True))
        for command in small:
            row(command, inputs, f"{small[command]:.2f}", f"{large[command]:.2f}")
