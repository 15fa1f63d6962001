"""What must hold in every seed. It keeps its own records, and takes nothing on the word of the rules that it checks."""

from collections import Counter

from simulation.repository import Work, faults_in
from simulation.world import World
from tfdflow.model import events
from tfdflow.model.changes import Point, Ruling
from tfdflow.model.replies import FIX
from tfdflow.model.state import TaskState
from tfdflow.rules.scheduler.actions import StartStep
from tfdflow.rules.scheduler.ending import RunEnding
from tfdflow.rules.scheduler.state import StepId

MOST_TURNS_A_TASK = 20_000


class BrokenPromise(Exception):
    pass


def require(holds: object, promise: str) -> None:
    if not holds:
        raise BrokenPromise(promise)


class Promises:
    def __init__(self, world: World) -> None:
        self._world = world
        self._limits = world.settings.config.limits
        self._workflow = world.settings.workflows[world.settings.workflow]
        self._turns = 0
        self._landed: set[str] = set()
        self._closed: set[str] = set()
        self._heads: dict[str, str] = {}
        self._jobs: dict[str, events.JobStarted] = {}
        self._paid = 0
        self._reviewed: set[tuple[str, Work]] = set()
        self._approved: set[Work] = set()
        self._answered: dict[str, set[tuple[str, str]]] = {}
        """By task: the calls that have succeeded since it last had cause to ask them again."""
        self._setbacks: Counter[str] = Counter()
        self.new_coordinator()

    def new_coordinator(self) -> None:
        self._calls: set[StepId] = set()
        self._is_paused = self._is_stopping = False

    def turned(self) -> None:
        self._turns += 1
        require(self._turns < MOST_TURNS_A_TASK * len(self._world.scenario.tasks), "the run ends")

    def heard(self, event: events.Event) -> None:
        """An order binds from the moment when the coordinator reads it."""
        if isinstance(event, events.OperatorAsked):
            self._is_stopping |= event.to.startswith("stop")
            self._is_paused = event.to == "pause" or (self._is_paused and event.to != "continue")
        elif isinstance(event, events.Closed) and event.task not in self._landed:
            self._closed.add(event.task)

    def recorded(self, event: events.Event) -> None:
        world = self._world
        if world.clock.trace is not None:
            world.clock.say("journal", f"{type(event).__name__} {event.task} {event.describe()}")
        match event:
            case events.JobStarted():
                self._job_started(event)
            case events.JobFinished():
                self._job_finished(event)
            case events.HeadMoved():
                self._heads[event.task] = event.head
            case events.Ruled(verdict="revise" | "fail") | events.Answered(approved=False):
                self._setbacks[event.task] += 1
            case events.Answered(approved=True):
                self._approved.add(world.repository.heads[self._heads[event.task]])
            case events.Reset() | events.Retried() | events.Reworded():
                self._answered.pop(event.task, None)
            case events.Parked():
                world.counts["parked tasks"] += 1
                require(self._setbacks[event.task], "only a task's own failures park it, never a provider's")
            case events.Landed():
                require(world.repository.has_landed(event.commit), "a task is called landed only once it has")

    def _job_started(self, event: events.JobStarted) -> None:
        self._world.counts["calls"] += 1
        require(event.job not in self._jobs, "no job is started twice")
        self._jobs[event.job] = event
        is_a_repeat = (event.node, event.item) in self._answered.get(event.task, ())
        require(not is_a_repeat or event.item == FIX or event.phase == "plan", "no finished call is repeated")
        if event.phase == "implement":
            require(self._world.passes, "nothing is built before the base has passed")

    def _job_finished(self, event: events.JobFinished) -> None:
        started, fault = self._jobs[event.job], event.outcome.answer.fault
        if not fault or fault.kind not in ("limit", "overload"):
            self._paid += 1
        require(self._paid <= (self._limits.max_calls or self._paid), "max_calls holds")
        if event.verdict != "pass" or (fault and fault.kind == "crash"):
            self._setbacks[event.task] += 1
        if fault:
            return
        answered = self._answered.setdefault(event.task, set())
        if event.head:
            self._heads[event.task] = event.head
        if started.phase == "plan" or event.item == FIX:  # what came after them is asked again
            answered -= {key for key in answered if key[0] in self._workflow.after[event.node]}
        if self._was_given_an_old_text(event):
            return
        answered.add((event.node, event.item))
        if event.verdict == "pass" and (work := self._world.repository.heads.get(started.commit)):
            self._reviewed.add((event.node, work))

    def _was_given_an_old_text(self, finished: events.JobFinished) -> bool:
        if not self._world.counts["rewordings"]:
            return False
        journal = self._world.journal
        since = journal[journal.index(self._jobs[finished.job]) :]
        return any(isinstance(event, events.Reworded) and event.task == finished.task for event in since)

    def step_starts(self, action: StartStep, *, reattaches: bool) -> None:
        if not action.agent:
            return
        task = action.step.task
        self._calls.add(action.step)
        if reattaches:
            return
        at_work = {step.task for step in self._calls if self._workflow.nodes[step.node].phase != "audit"}
        require(len(self._calls) <= (self._limits.agents or 1), "limits.agents holds")
        require(len(at_work) <= (self._limits.tasks or 1), "limits.tasks holds")
        require(not self._is_paused and not self._is_stopping, "no call starts in a run that is paused or stopping")
        require(self._world.pauses.get(action.agent.name, 0) <= self._world.clock.now, "no paused agent is called")
        require(task not in self._closed, "no call starts for a closed task")
        called = {job.task for job in self._jobs.values()} | {step.task for step in self._calls}
        require(len(called) <= (self._limits.max_tasks or len(called)), "max_tasks holds")

    def step_ended(self, step: StepId) -> None:
        self._calls.discard(step)

    def gate_starts(self) -> None:
        require(len(self._world.open_gates) < self._limits.gates, "limits.gates holds")
        require(not self._is_stopping, "no gate starts in a run that is stopping")

    def ruled(self, state: TaskState, ruling: Ruling) -> None:
        repository = self._world.repository
        self._world.counts[f"{ruling.result} rulings"] += 1
        assert state.base and state.head
        commit, work = repository.commits[ruling.commit], repository.heads[state.head]
        if ruling.result == "green":
            require(
                commit.point.tree in self._world.passes and work in commit.works, "a pass is for the task's own work"
            )
        elif ruling.result == "red":
            require(not faults_in(commit.works), "no task is blamed for a red base")
            require(faults_in(commit.works | {work}), "no task is blamed for a flaky gate or for another task")
        elif ruling.result == "conflict":
            is_real = repository.has_landed(ruling.commit) and repository.conflicts(
                state.base, state.head, ruling.commit
            )
            require(is_real, "only a conflict with what has landed is sent back")

    def base_is_called_red(self, tip: Point) -> None:
        self._world.counts["red bases"] += 1
        require(faults_in(self._world.repository.commits[tip.commit].works), "a green base is never called red")

    def ref_is_to_move(self, stack: dict[str, Point], tip: Point, *, has_the_lock: bool) -> None:
        repository = self._world.repository
        require(has_the_lock, "the ref moves only under the host lock")
        top = next(reversed(stack.values()), tip)
        require(top.tree in self._world.passes, "the ref moves only to a tree that was gated green")
        for task, point in stack.items():
            commit, work = repository.commits[point.commit], repository.heads[self._heads[task]]
            require(commit.parent == tip.commit, "a landing keeps all that is on the base")
            require(commit.works - repository.commits[tip.commit].works == {work}, "what lands is the task's last work")
            require(task not in self._closed, "a closed task does not land")
            require(not tip.backlog.is_done(task) and point.backlog.is_done(task), "a task lands once, with its tick")
            require(all(map(tip.backlog.is_done, tip.backlog.needs[task])), "a task lands after all that it needs")
            require(work.text == tip.backlog.tasks[task].text, "a tick is for the text that was built")
            for review in set(self._workflow.of_phase("review")) - self._workflow.planning:
                require((review, work) in self._reviewed, "every review has passed the very work that lands")
            needs_approval = self._world.character(task).protected
            require(work in self._approved or not needs_approval, "an approval is for the very work that lands")
            tip = point

    def ref_moved(self, stack: dict[str, Point]) -> None:
        require(self._landed.isdisjoint(stack), "nothing lands twice")
        self._landed.update(stack)
        self._closed.difference_update(stack)  # the order came while the ref was moving
        self._world.counts["landings"] += len(stack)
        if len(stack) > 1:
            self._world.counts["shared landings"] += 1

    def ended_for_good(self, states: dict[str, TaskState], ending: RunEnding, backlog_at: Point) -> None:
        """The operator has done all that they will."""
        backlog = backlog_at.backlog
        require(
            {task for task, state in states.items() if state.landed} == self._landed, "the journal has each landing"
        )
        require(not any(state.open_jobs for state in states.values()), "every job's outcome is collected")
        if "the cap" in ending.reason:
            return
        for task in backlog.tasks:
            state = states.get(task)
            is_settled = backlog.is_done(task) or (state and (state.parked or state.closed))
            waits = not all(map(backlog.is_done, backlog.needs[task]))
            require(is_settled or waits, "one task's failure stops only its dependants")
        any_left = any(state.is_open for state in states.values())
        require(ending.status != 0 or not any_left, "exit status 0 means that nothing is left")
