"""Properties of the pure parts of the scheduler: the fold, the next steps and the slots."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tfdflow.model import events
from tfdflow.model.calls import Answer, Fault
from tfdflow.model.config import Limits
from tfdflow.model.globs import matching, may_overlap
from tfdflow.model.jobs import Outcome
from tfdflow.model.state import TaskState
from tfdflow.project.library import Library
from tfdflow.rules import forecast
from tfdflow.rules.next_steps import is_complete, next_steps, reason_to_park
from tfdflow.rules.scheduler.slots import Slots

ROADMAP = Library(None).workflow("roadmap")
SEEDED = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def a_plan(chance):
    ids = [f"w{number}" for number in range(chance.randint(1, 4))]
    items = [
        {
            "id": id,
            "title": "",
            "needs": [n for n in ids[:place] if chance.random() < 0.3],
            "writes": [chance.choice("abc")],
        }
        for place, id in enumerate(ids)
    ]
    return {"summary": "", "items": items}


@SEEDED
@given(st.randoms(use_true_random=False))
def test_in_any_order_of_outcomes_only_work_that_passed_everything_at_its_last_commit_lands(chance):
    state = TaskState(events.Task(id="t", title="", workflow="roadmap"), ROADMAP)
    state.apply(events.HeadMoved(base="base", head="base"))
    commits, passed_at, running = itertools.count(), {}, set()
    for _ in range(500):
        steps = next_steps(state)
        assert running <= set(steps) or reason_to_park(state)
        for node, item in sorted(set(steps) - running):
            running.add((node, item))
            if node not in ("gate", "integrate"):
                state.apply(events.JobStarted(job="", node=node, item=item, phase="", commit=state.head))
        building = [item for item in state.work_items if ("build", item.id) in running]
        assert not any(may_overlap(a.writes, b.writes) for a, b in itertools.combinations(building, 2))
        assert all(set(item.needs) <= state.results["build"].keys() for item in building)
        assert len({ROADMAP.nodes[node].phase for node, _ in running}) <= 1
        if not running:
            break
        node, item = chance.choice(sorted(running))
        running.remove((node, item))
        phase, verdict = ROADMAP.nodes[node].phase, "revise" if chance.random() < 0.2 else "pass"
        if node == "integrate" and verdict == "pass":
            assert passed_at["design-review"] is state.plan
            assert {passed_at[check] for check in ("gate", "code-review", "expert-review")} == {state.head}
            assert {item.id for item in state.work_items} <= state.results["build"].keys()
            state.apply(events.Landed(commit="landed"))
            continue
        fault = Fault(kind=chance.choice(["crash", "limit"]), text="") if chance.random() < 0.15 else None
        if node in ("gate", "integrate"):
            fault = None
            state.apply(events.Ruled(node=node, verdict=verdict))
        else:
            answer = Answer(fault=fault) if fault else Answer(reply=a_plan(chance) if phase == "plan" else {})
            facts = (
                {"head": str(next(commits))}
                if phase == "implement"
                else {"verdict": verdict}
                if phase == "review"
                else {}
            )
            state.apply(
                events.JobFinished(job="", node=node, item=item, outcome=Outcome(commit="", answer=answer), **facts)
            )
        if verdict == "pass" and not fault:
            passed_at[node] = state.plan if node == "design-review" else state.head
    assert is_complete(state) != bool(reason_to_park(state))
    assert all(state.rounds[name] <= node.rounds + 1 for name, node in ROADMAP.nodes.items())


@SEEDED
@given(st.randoms(use_true_random=False), st.integers(1, 4), st.integers(1, 6))
def test_slots_keep_their_limits_leave_none_idle_and_serve_the_best_first(chance, tasks, agents):
    slots, running = Slots(tasks, agents), set()
    ranks = {f"t{number}": (chance.randint(0, 3),) for number in range(10)}
    aside = set(chance.sample(sorted(ranks), 2))
    waiting = {(task, step) for task in ranks for step in range(chance.randint(1, 3))}
    for task, rank in ranks.items():
        slots.offer(task, rank, sorted(step for step in waiting if step[0] == task), aside=task in aside)

    def may_start(task):
        at_work = {other for other, _ in running} - aside
        return len(running) < agents and (task in aside or task in at_work or len(at_work) < tasks)

    def start(step):
        assert may_start(step[0])
        assert not any(may_start(task) and ranks[task] < ranks[step[0]] for task, _ in waiting)
        waiting.remove(step)
        running.add(step)
        return True

    while waiting:
        slots.fill(start)
        assert not any(may_start(task) for task, _ in waiting)
        slots.vacate(done := chance.choice(sorted(running)))
        running.remove(done)


def test_a_slot_is_held_for_an_expected_task_against_lower_ranks_only():
    slots, started = Slots(tasks=2, agents=9), []

    def start(step):
        started.append(step)
        return True

    for rank, task in enumerate(["urgent", "idle"]):
        slots.offer(task, (2 * rank,), [task])
    slots.fill(start, expected={"gating": (1,), "landing": (1,)})
    assert started == ["urgent"]

    slots.fill(start, expected={"gating": (1,)})
    assert started == ["urgent"]

    slots.fill(start)
    assert started == ["urgent", "idle"]


_GLOBS = st.lists(st.sampled_from(["a", "b", "a.py", "b.py", "*", "**", "*.py", "a*", "*.md"]), min_size=1, max_size=3)


@SEEDED
@given(_GLOBS, _GLOBS)
def test_scopes_called_disjoint_share_no_file(first, second):
    names = ["a", "b", "a.py", "b.py", "a.md"]
    paths = ["/".join(parts) for depth in (1, 2, 3) for parts in itertools.product(["a", "b"], repeat=depth - 1)]
    paths = [f"{folder}/{name}".lstrip("/") for folder in paths for name in names]
    one, other = ["/" + "/".join(first)], ["/" + "/".join(second)]
    assert may_overlap(one, other) or not set(matching(one, paths)) & set(matching(other, paths))


@pytest.mark.parametrize(
    ("chained", "parallel", "lookahead", "seconds"),
    [(True, False, True, 33), (True, True, True, 21), (True, False, False, 43), (False, False, True, 19)],
)
def test_the_lower_bound_of_six_tasks_with_one_second_jobs(chained, parallel, lookahead, seconds):
    needs = {str(task): [str(task - 1)] * (chained and task > 0) for task in range(6)}
    loads = forecast.plain_loads(ROADMAP, forecast.Pace(1, 1)) | ({"build": forecast.Load(3, 3, 1)} if parallel else {})
    effort = forecast.effort(ROADMAP, loads)
    assert effort.calls == 8
    assert (
        forecast.lower_bound(needs, dict.fromkeys(needs, effort), Limits(tasks=2, agents=16), lookahead=lookahead)
        == seconds
    )


@pytest.mark.parametrize(("shared", "slots", "seconds"), [(True, 1, 17), (False, 1, 60), (False, 2, 30)])
def test_gate_slots_bound_a_run_only_where_gates_are_not_shared(shared, slots, seconds):
    effort = forecast.effort(ROADMAP, forecast.plain_loads(ROADMAP, forecast.Pace(1, 10)), shared_gates=shared)
    needs, limits = dict.fromkeys("abcdef", ()), Limits(tasks=8, agents=16, gates=slots)
    assert forecast.lower_bound(needs, dict.fromkeys(needs, effort), limits, lookahead=True) == seconds
