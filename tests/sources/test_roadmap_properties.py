"""Generated roadmaps, checked against the plainest statement of each rule."""

from itertools import pairwise

import networkx as nx
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sources.test_roadmap import SAMPLES, read
from tests.sources.test_roadmap_edits import inserted

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)

IDS = [f"{phase}.{step}.{task}" for phase in (1, 2) for step in (1, 2) for task in (1, 2)]
NAMES = [*IDS, "1.1", "1.2", "2.1", "2.2", "1", "2"]
PIECES = [
    *["\n", "\r", "\r\n", "\n  ", "\n- [ ] ", "\n  - [ ] ", "\n- [x] ", "- ", "[ ] ", "[ ]* ", "1. ", "# ", "> "],
    *["1.1.1. ", "1.1.2", "1.1 ", "1.1.1.1. ", "2.1.1a ", "T001 ", "T002", "[P] ", "Addendum: ", "phase 1", "Word "],
    *["Requires ", "depends on ", "Dependencies:", " and ", " or ", ", ", ". ", "-", "(", ")", '"', "é", "\u00a0"],
    *["`", "```", "**", "_", "~~", "\\", "<!--", "-->", "<div>", "---", "&#82;", "\ufeff", "\x00", "\x0c", "\t"],
]
markdown = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
rows = st.tuples(st.booleans(), st.lists(st.sampled_from(NAMES), max_size=2, unique=True))


@seeded
@given(st.permutations(IDS), st.lists(rows, min_size=len(IDS), max_size=len(IDS)))
def test_the_graph_agrees_with_one_built_edge_by_edge(order, rows):
    tasks = dict(zip(order, rows, strict=True))
    roadmap = read(
        "".join(
            f"- [{' x'[done]}] {task}. Work. Dependencies: {', '.join(names) or 'none'}.\n"
            for task, (done, names) in tasks.items()
        )
    )
    needs = {
        task: {other for other in IDS if other != task and any(f"{other}.".startswith(f"{name}.") for name in names)}
        for task, (_, names) in tasks.items()
    }
    graph = nx.DiGraph(needs).subgraph(task for task in IDS if not tasks[task][0])
    blocked = {task for knot in nx.strongly_connected_components(graph) if len(knot) > 1 for task in knot}
    runnable = graph.subgraph(task for task in graph if not blocked & {task, *nx.descendants(graph, task)})
    path = roadmap.critical_path()

    assert {task: set(others) for task, others in roadmap.needs.items()} == needs
    assert set(roadmap.blocked) == blocked
    assert set(roadmap.ready) == {task for task in graph if not graph[task]}
    assert len(path) == len(nx.dag_longest_path(runnable))
    assert all(first in needs[second] for first, second in pairwise(path))


@seeded
@given(markdown)
def test_any_text_can_be_read_and_worked_through(text):
    roadmap = read(text)
    assert roadmap.data == text.encode()
    assert not set(roadmap.critical_path()) & set(roadmap.blocked)
    while roadmap.ready:
        task = roadmap.ready[0]
        assert all(roadmap.is_done(other) for other in roadmap.needs[task])
        roadmap = roadmap.ticked(task)
        assert read(roadmap.data.decode()).is_done(task)


@seeded
@given(st.sampled_from(sorted(SAMPLES)), markdown, st.lists(markdown, max_size=3), st.booleans())
def test_any_words_make_exactly_one_task_with_no_dependency(form, title, details, addendum):
    roadmap = read(SAMPLES[form])
    parent = next(iter(roadmap.tasks)) if addendum else None
    grown, new = roadmap.with_task(f"{title} Word", details, [], addendum_of=parent)
    assert inserted(roadmap, grown)
    assert [task for task in grown.tasks if task not in roadmap.tasks] == [new]
    assert (grown.tasks[new].requires, grown.tasks[new].external, grown.problems) == ((), (), [])
