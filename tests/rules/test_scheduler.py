"""The scheduler's rules. Each test says which step ends, and how, and looks at what is under way then."""

from dataclasses import replace

import pytest

from tfdflow.model import events
from tfdflow.model.backlog import Backlog, ListedTask
from tfdflow.model.calls import Answer, Fault, Usage
from tfdflow.model.changes import Change, Point
from tfdflow.model.config import Config, Limits
from tfdflow.model.graph import TaskGraph
from tfdflow.model.jobs import Outcome
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import fold_into
from tfdflow.project.library import Library
from tfdflow.rules.agents import AgentPauses
from tfdflow.rules.budget import Budget
from tfdflow.rules.queue.state import Queue
from tfdflow.rules.scheduler import actions
from tfdflow.rules.scheduler.decide import decide
from tfdflow.rules.scheduler.ending import can_go_on, ending_of
from tfdflow.rules.scheduler.following import SourceEdit, follow_the_tip
from tfdflow.rules.scheduler.reactions import after_a_restart, react
from tfdflow.rules.scheduler.state import Schedule
from tfdflow.sources.source import identify_by_id

WORKFLOWS = {name: Library(None).workflow(name) for name in ("roadmap", "solo")}
PLAN = {"summary": "", "items": [{"id": "work", "title": ""}]}


def backlog(graph, done=""):
    """From each task's letter to the letters that it needs."""
    tasks = [ListedTask(task, task, task in done, 0, task, tuple(needs)) for task, needs in graph.items()]
    return Backlog.of("list", {}, tasks)


class Bench:
    def __init__(self, graph, workflow="roadmap", *, agents=("claude",), lookahead=True, base_is_green=True, **limits):
        limits = {"tasks": 8, "agents": 16} | limits
        config = Config(base="main", limits=limits, lookahead=lookahead, roles={"default": list(agents)})
        settings = RunSettings(config=config, workflow=workflow, workflows=WORKFLOWS, roles={}, takes_new_tasks=True)
        self.states, self.steps, self.journal, self.taken, self.now = {}, {}, [], [], 1000
        self.queue = Queue(Point("tip", "tree", backlog(graph)), 1, base_in_doubt=False, base_is_green=base_is_green)
        tasks = TaskGraph(self.states, lambda task: None)
        self.schedule = Schedule(settings, tasks, self.queue, Budget(config.limits), AgentPauses(), set(), {})
        self.act(follow_the_tip(self.schedule, None, {}))
        self.settle()

    @property
    def under_way(self):
        return sorted(self.steps)

    def record(self, *news):
        for event in news:
            self.journal.append(event)
            fold_into(self.states, event, WORKFLOWS)
        for event in news:
            self.act(react(self.schedule, event, self.now))

    def settle(self):
        while decided := decide(self.schedule, self.now):
            self.act(decided)

    def act(self, decided):
        self.taken += decided
        for action in decided:
            match action:
                case actions.StartStep(step, agent=agent):
                    self.steps[f"{step.task} {step.node}"] = action
                    if step.node == "build" and not self.states[step.task].head:
                        self.record(events.HeadMoved(task=step.task, base="tip", head="tip"))
                    if agent:
                        self.record(events.JobStarted(**step._asdict(), job="", phase="", commit="", agent=agent.name))
                case actions.CancelStep(step):
                    self.schedule.step_ended(self.steps.pop(f"{step.task} {step.node}").step)
                case actions.Conclude(event):
                    self.record(event)
                    self.schedule.concluded(event.task)
                case actions.RecordEvents(news):
                    self.record(*news)

    def end(self, *names, verdict="pass", reply=None, **answer):
        for name in names:
            action = self.steps.pop(name)
            step = action.step
            if step.node == "integrate" and verdict == "pass":
                self.schedule.step_ended(step)
                self.edit(lambda task, step=step: replace(task, done=task.done or task.id == step.task))
                self.record(events.Landed(task=step.task, commit="landed"))
            else:
                self.record(self._ending(action, verdict, Answer(reply=reply or PLAN, **answer)))
                self.schedule.step_ended(step)
            self.settle()

    def _ending(self, action, verdict, answer):
        step = action.step
        if not action.agent:
            return events.Ruled(task=step.task, node=step.node, verdict=verdict)
        head = f"head {len(self.journal)}" if step.node == "build" else None
        outcome = Outcome(commit="", answer=answer)
        facts = {"job": "", "agent": action.agent.name, "outcome": outcome, "verdict": verdict, "head": head}
        return events.JobFinished(**step._asdict(), **facts)

    def edit(self, change):
        tasks = filter(None, map(change, self.queue.tip.backlog.tasks.values()))
        self.queue.tip = Point("tip", "tree", Backlog.of("list", {}, list(tasks)))

    def someone_edits(self, change):
        old, names = self.queue.tip.backlog, self.schedule.graph.names
        self.edit(change)
        new = self.queue.tip.backlog
        self.act(follow_the_tip(self.schedule, SourceEdit(old, new, names, identify_by_id(old, new)), {}))
        self.settle()

    def build(self, task):
        self.end(f"{task} plan", f"{task} design-review", f"{task} build")

    def land(self, task):
        self.end(f"{task} gate", f"{task} code-review", f"{task} expert-review", f"{task} integrate")


def test_the_longest_path_goes_first_and_an_audit_takes_no_tasks_slot():
    bench = Bench({"a": "", "b": "", "c": "b"}, tasks=1, lookahead=False)
    assert bench.under_way == ["b plan"]
    bench.build("b")
    assert bench.under_way == ["a plan", "b gate"]
    bench.end("b gate", "a plan", "b code-review", "b expert-review", "b integrate")
    assert bench.under_way == ["a design-review", "b audit"]


def test_only_plans_are_made_until_the_base_is_known_to_be_green():
    bench = Bench({"a": ""}, base_is_green=False)
    bench.end("a plan", "a design-review")
    assert (bench.under_way, can_go_on(bench.schedule)) == ([], True)
    bench.queue.base_is_green = True
    bench.settle()
    assert bench.under_way == ["a build"]


@pytest.mark.parametrize("lookahead", [True, False])
def test_a_task_may_plan_on_implemented_work_and_builds_only_on_landed_work(lookahead):
    bench = Bench({"a": "", "b": "a"}, lookahead=lookahead)
    bench.build("a")
    assert ("b plan" in bench.under_way) == lookahead
    if lookahead:
        bench.end("b plan", "b design-review")
    assert bench.under_way == ["a gate"]
    bench.land("a")
    assert bench.under_way == ["a audit", "b build" if lookahead else "b plan"]


def test_a_plan_that_was_made_ahead_is_reviewed_again_if_its_dependency_has_a_fix():
    bench = Bench({"a": "", "b": "a"})
    bench.build("a")
    bench.record(events.Assumed(task="b", fixes={"a": 0}))
    bench.end("b plan", "b design-review")
    bench.end("a gate", verdict="revise")
    bench.end("a build")
    assert bench.under_way == ["a gate", "b design-review"]
    assert events.Reset(task="b", nodes=("design-review",), why="a had a fix", wasted=1) in bench.journal


def test_a_task_that_is_parked_stops_only_its_dependants():
    bench = Bench({"a": "", "b": "a", "c": ""}, "solo")
    for _ in range(3):
        bench.end("a build", fault=Fault(kind="crash", text="no"))
    bench.end("c build", "c gate", "c integrate")
    assert bench.states["a"].parked.reason == "build work ended in crash: no"
    assert (bench.under_way, can_go_on(bench.schedule)) == ([], False)
    assert (ending_of(bench.schedule).status, bool(bench.states["c"].landed)) == (1, True)


def test_a_providers_limit_pauses_its_agent_uses_no_attempt_and_moves_to_the_next():
    bench = Bench({"a": ""}, "solo", agents=("claude", "codex"))
    for _ in range(5):
        assert bench.steps["a build"].agent.name == "claude"
        bench.end("a build", fault=Fault(kind="limit", text="later", retry_at=bench.now + 50))
        assert bench.steps["a build"].agent.passed_over == ("claude",)
        bench.end("a build", fault=Fault(kind="limit", text="later", retry_at=bench.now + 99))
        assert (bench.under_way, can_go_on(bench.schedule)) == ([], True)
        bench.now += 100
        bench.settle()
    assert bench.steps["a build"].waited.what_for == "provider limit"


def test_pauses_with_no_named_end_double_up_to_a_quarter_of_an_hour_and_start_again_after_an_answer():
    pauses, limit = AgentPauses(), Fault(kind="limit", text="")
    assert [pauses.pause_after("x", limit, n * 1000) - n * 1000 for n in range(6)] == [60, 120, 240, 480, 900, 900]
    assert pauses.pause_after("x", limit, 5001) is None, "it was under way when the pause began"
    pauses.pause_after("x", None, 9000)
    assert pauses.pause_after("x", limit, 9000) == 9060


def test_a_role_whose_agents_are_all_unusable_pauses_the_run_and_parks_no_task():
    bench = Bench({"a": ""}, "solo")
    bench.end("a build", fault=Fault(kind="unusable", text="not logged in", fix="Log in."))
    ending = ending_of(bench.schedule)
    assert (ending.status, ending.state, bench.states["a"].parked) == (2, "paused", None)
    assert "claude cannot be used: not logged in\nLog in." in ending.reason


@pytest.mark.parametrize(
    ("cap", "value", "after"), [("max_calls", 2, 2), ("max_cost", 1, 2), ("max_tokens", 3000, 3), ("max_tasks", 1, 1)]
)
def test_a_cap_ends_the_run_with_its_name(cap, value, after):
    bench = Bench(dict.fromkeys("abcd", ""), "solo", tasks=1, **{cap: value})
    while bench.under_way:
        bench.end(bench.under_way[0], usage=Usage(input_tokens=900, output_tokens=100, cost=0.6))
    assert sum(bool(state.landed) for state in bench.states.values()) == after
    assert f"the cap {cap} = " in ending_of(bench.schedule).reason


def test_no_task_begins_after_three_were_parked_in_a_row():
    bench = Bench(dict.fromkeys("abcde", ""), "solo", tasks=1)
    while bench.under_way:
        bench.end(bench.under_way[0], verdict="fail")
    assert [task for task, state in bench.states.items() if state.started] == ["a", "b", "c"]
    assert "3 tasks were parked in a row" in ending_of(bench.schedule).reason


def test_a_task_that_had_begun_before_a_crash_counts_towards_max_tasks_even_with_no_job():
    bench = Bench({"a": "", "b": ""}, "solo", max_tasks=1, base_is_green=False)
    bench.record(events.HeadMoved(task="b", base="tip", head="tip"))
    bench.act(after_a_restart(bench.schedule))
    bench.queue.base_is_green = True
    bench.settle()
    assert bench.under_way == ["b build"]


def test_a_repair_that_a_cap_stops_holds_no_other_task_back():
    bench = Bench({"a": ""}, "solo", max_calls=1)
    bench.end("a build")
    bench.queue.repairs["a"] = {"NEWS"}
    bench.end("a gate", verdict="revise")
    assert not bench.queue.repairs


def test_a_hold_gives_up_a_seat_and_leaves_a_gate_that_runs_beside_it():
    bench = Bench({"a": ""}, "solo")
    bench.queue.ask(Change("a", "tip", "head", ""), "check", 1, bench.now)
    held = events.Held(task="a", node="integrate", reason="", fingerprint="")
    bench.record(held)
    assert "a" in bench.queue.entries
    bench.queue.update(bench.queue.entries["a"], wants="seat")
    bench.record(held)
    assert not bench.queue.entries


def test_a_pause_starts_no_call_and_stop_now_ends_the_jobs_and_the_gates():
    bench = Bench({"a": "", "b": ""})
    bench.record(events.OperatorAsked(to="pause"))
    bench.end("a plan")
    assert (bench.under_way, can_go_on(bench.schedule)) == (["b plan"], True)
    bench.record(events.OperatorAsked(to="stop now"))
    assert [type(action) for action in bench.taken[-2:]] == [actions.CancelJob, actions.CancelAllGates]
    bench.end("b plan", fault=Fault(kind="interrupted", text=""))
    assert not can_go_on(bench.schedule)
    assert (ending_of(bench.schedule).status, ending_of(bench.schedule).state) == (130, "stopped")


@pytest.mark.parametrize(
    ("edit", "how"),
    [({"done": True}, "elsewhere"), ({"left_out": "it is struck out"}, "skipped"), (None, "elsewhere")],
)
def test_a_task_that_someone_ticks_strikes_out_or_removes_leaves_the_queue_and_is_closed(edit, how):
    bench = Bench({"a": ""}, "solo")
    bench.end("a build")
    bench.someone_edits(lambda task: edit and replace(task, **edit))
    assert (bench.under_way, bench.states["a"].closed.how) == ([], how)


def test_a_task_that_is_reworded_at_its_gate_starts_over():
    bench = Bench({"a": ""})
    bench.build("a")
    bench.someone_edits(lambda task: replace(task, text="something else"))
    assert (bench.under_way, bench.states["a"].rewordings) == (["a plan"], ["-a\n+something else"])


def test_a_dependency_that_a_planner_finds_is_waited_for():
    bench = Bench({"a": "", "b": ""}, lookahead=False)
    bench.end("a plan", reply=PLAN | {"waits_for": ["b"]})
    bench.build("b")
    assert bench.under_way == ["b gate"]
    bench.land("b")
    assert bench.under_way == ["a plan", "b audit"]


def test_only_a_landing_or_a_new_request_breaks_a_row_of_parks():
    budget = Budget(Limits())
    park, request = events.Parked(reason="Stuck"), events.Requested(task="1", number=1, url="", commit="", head="")
    for event in (park, park, events.Landed(commit=""), park, park, request, park, request, park):
        budget.observe(event)
        assert not budget.refuses_a_task()
    budget.observe(park)
    assert "3 tasks were parked in a row" in budget.refuses_a_task()
