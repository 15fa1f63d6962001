"""One life of a coordinator. It asks the real rules as `engine/loop.py` does, and acts on the simulated world."""

from collections import deque
from collections.abc import Callable
from functools import partial

from simulation import steps
from simulation.jobs import Job
from simulation.promises import Promises
from simulation.repository import SOURCE, faults_in
from simulation.steps import GIT_SECONDS, RULING, Process
from simulation.world import World
from tfdflow.model import events
from tfdflow.model.changes import Change, GateResult, Point
from tfdflow.model.graph import TaskGraph
from tfdflow.model.state import TaskState, fold_into
from tfdflow.rules.agents import AgentPauses
from tfdflow.rules.budget import Budget
from tfdflow.rules.queue import actions as for_the_queue
from tfdflow.rules.queue import results
from tfdflow.rules.queue.decide import decide as decide_for_the_queue
from tfdflow.rules.queue.state import GateRun, Queue
from tfdflow.rules.scheduler import actions as for_the_scheduler
from tfdflow.rules.scheduler.decide import WORTH_WAITING, decide
from tfdflow.rules.scheduler.ending import RunEnding, can_go_on, ending_of, tasks_to_give_up
from tfdflow.rules.scheduler.following import SourceEdit, follow_the_tip, landings_in_doubt
from tfdflow.rules.scheduler.reactions import after_a_restart, react
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT, Halt, Schedule, StepId


class Coordinator:
    def __init__(self, world: World, promises: Promises) -> None:
        """All that it knows comes from the journal, the other tables of the sidecar, and git."""
        self.world = world
        self.is_alive = True
        self._promises = promises
        states: dict[str, TaskState] = {}
        budget = Budget(world.settings.config.limits)
        self._followed = world.first_commit
        for event in world.journal:
            fold_into(states, event, world.settings.workflows)
            if isinstance(event, events.JobStarted):
                budget.begun.add(event.task)
            elif isinstance(event, events.JobFinished):
                budget.observe(event)
            elif isinstance(event, events.RoadmapFollowed):
                self._followed = event.commit
        self.graph = TaskGraph(states, lambda task: None)
        self.queue = Queue(world.repository.tip.point, world.settings.config.limits.gates, base_in_doubt=True)
        self.queue.usual_seconds = world.scenario.gate_seconds if world.passes else 0
        pauses, claimed = AgentPauses(dict(world.pauses)), dict(world.claimed_by_others)
        self.schedule = Schedule(world.settings, self.graph, self.queue, budget, pauses, set(states), claimed)
        self._seen = len(world.journal)
        self._news: deque[events.Event] = deque()
        self._steps: dict[StepId, Process] = {}
        self._asking: dict[str, StepId] = {}
        self._gate_jobs: dict[str, str] = {}
        self._has_the_lock = False
        self._next_poll = 0.0

    def begin(self) -> None:
        self._look_up_pass(self.queue.tip)
        for started in self.world.open_gates.values():
            tree = self.world.repository.commits[started.commit].point.tree
            self.queue.gates[tree] = GateRun(tree, started.commit, started.purpose, self.world.clock.now)
            self._follow_gate(tree, started.job)
        self._carry_out(after_a_restart(self.schedule))

    def record(self, *news: events.Event) -> None:
        self.world.may_crash()
        for event in news:
            self._promises.recorded(event)
        self.world.journal += news
        self.world.may_crash()
        self._catch_up()

    def _catch_up(self) -> None:
        for event in self.world.journal[self._seen :]:
            fold_into(self.graph.states, event, self.world.settings.workflows)
            self._news.append(event)
        self._seen = len(self.world.journal)

    # The loop

    def turn(self) -> RunEnding | None:
        """Deal with all that has happened. Returns the ending if the run is over."""
        schedule, now = self.schedule, self.world.clock.now
        self._catch_up()
        results.time_passed(self.queue)
        if schedule.claimed:
            schedule.claims_seen(dict(self.world.claimed_by_others))
        while True:
            self._promises.turned()
            if self.queue.tip_is_new:
                self._follow_the_tip()
            elif self._news:
                event = self._news.popleft()
                self._promises.heard(event)
                self._carry_out(react(schedule, event, now))
            elif queue_actions := decide_for_the_queue(self.queue, now):
                for action in queue_actions:
                    self._for_the_queue(action)
            elif actions := decide(schedule, now):
                self._carry_out(actions)
            else:
                break
        self._poll_while_a_slot_is_held()
        if can_go_on(schedule) or (not schedule.halt and schedule.claimed):
            return None
        while not schedule.halt and (closings := tasks_to_give_up(self.graph, schedule.claimed)):
            self.record(*closings)
        return ending_of(schedule)

    def _poll_while_a_slot_is_held(self) -> None:
        """The engine asks the rules five times a second. That matters only while they wait for time itself to pass."""
        now, window = self.world.clock.now, WORTH_WAITING * self.schedule.budget.mean_call_seconds
        if now >= self._next_poll and self.schedule.slots.waiting and self.queue.due_within(window, now):
            self._next_poll = now + window / 3
            self.world.clock.after(window / 3)

    def _follow_the_tip(self) -> None:
        repository, tip = self.world.repository, self.queue.tip
        old, self._followed = repository.commits[self._followed].point.backlog, tip.commit
        edit = SourceEdit(old, tip.backlog, self.graph.names, SOURCE.identify(old, tip.backlog))
        got_through = {
            task: commit for task, commit in landings_in_doubt(self.schedule) if repository.has_landed(commit)
        }
        self._carry_out(follow_the_tip(self.schedule, None if edit.is_only_ticks else edit, got_through))

    def _soon(self, action: Callable[[], None], seconds: float = GIT_SECONDS) -> None:
        self.world.clock.after(seconds, lambda: action() if self.is_alive else None)

    # The scheduler's actions

    def _carry_out(self, actions: for_the_scheduler.Actions) -> None:
        for action in actions:
            if not isinstance(action, for_the_scheduler.RecordEvents):
                self.world.clock.say("scheduler", action)
            match action:
                case for_the_scheduler.StartStep():
                    self._start(action)
                case for_the_scheduler.CancelStep(step):
                    self._cancel(step)
                case for_the_scheduler.CancelJob(job=job):
                    self.world.jobs.cancel(job)
                case for_the_scheduler.CancelAllGates():
                    for job in self._gate_jobs.values():
                        self.world.jobs.cancel(job)
                case for_the_scheduler.Conclude(event):
                    self._soon(partial(self._conclude, event))
                case for_the_scheduler.RecordEvents(news):
                    self.record(*news)
                case for_the_scheduler.PauseAgent(agent, until):
                    self.world.pauses[agent] = until
                    self.world.clock.after(until - self.world.clock.now + 0.01)

    def _start(self, action: for_the_scheduler.StartStep) -> None:
        task = action.step.task
        if action.needs_a_claim and (other_run := self.world.claimed_by_others.get(task)):
            self.schedule.claim_refused(action.step, other_run)
            return
        self._promises.step_starts(action, reattaches=action.step.key in self.graph.states[task].open_jobs)
        process = self._steps[action.step] = steps.perform(self, action)
        self._resume(action.step, process, None)

    def _resume(self, step: StepId, process: Process, value: object) -> None:
        if self._steps.get(step) is not process:
            return  # it was cancelled
        try:
            wait = process.send(value)
        except StopIteration:
            del self._steps[step]
            self._end(step)
            return
        if wait is RULING:
            self._asking[step.task] = step
        elif isinstance(wait, Job):
            self._when_ended(wait, partial(self._resume, step, process, wait))
        else:
            self._soon(partial(self._resume, step, process, None), wait)

    def _cancel(self, step: StepId) -> None:
        if self._steps.pop(step, None):
            self._soon(partial(self._end, step), 0)

    def _end(self, step: StepId) -> None:
        self._promises.step_ended(step)
        self.schedule.step_ended(step)

    def _conclude(self, event: events.Parked | events.Closed) -> None:
        if self.graph.states[event.task].is_open:
            self.record(event)
        self.schedule.concluded(event.task)

    def _when_ended(self, job: Job, action: Callable[[], None]) -> None:
        if job.has_ended:
            self._soon(action)
        else:
            job.on_end = lambda: action() if self.is_alive else None

    # The queue's actions

    def _for_the_queue(self, action: for_the_queue.QueueAction) -> None:
        world = self.world
        world.clock.say("queue", action)
        match action:
            case for_the_queue.BuildCandidate(change, onto):
                self._soon(partial(self._build, change, onto))
            case for_the_queue.FetchTip():
                self._soon(self._fetch)
            case for_the_queue.MoveRef(stack):
                self._promises.ref_is_to_move(stack, self.queue.tip, has_the_lock=self._has_the_lock)
                self.record(*(events.Landing(task=task, commit=point.commit) for task, point in stack.items()))
                self._soon(partial(self._move_the_ref, stack))
            case for_the_queue.TakeLock():
                self._has_the_lock = not world.lock_is_elsewhere
                results.lock_tried(self.queue, got_it=self._has_the_lock)
            case for_the_queue.ReleaseLock():
                self._has_the_lock = False
            case for_the_queue.StartGate(gate):
                self._promises.gate_starts()
                world.counts["gates"] += 1
                job = f"gate{world.counts['gates']}"
                world.open_gates[job] = events.GateStarted(job=job, commit=gate.commit, key="", purpose=gate.purpose)
                self._follow_gate(gate.tree, job)
            case for_the_queue.CancelGate(gate):
                world.counts["cancelled gates"] += 1
                world.jobs.cancel(self._gate_jobs[gate.tree])
            case for_the_queue.GiveRuling(task, ruling):
                self._promises.ruled(self.graph.states[task], ruling)
                step = self._asking.pop(task)
                self._soon(partial(self._resume, step, self._steps[step], ruling), 0)
            case for_the_queue.ReportRedBase():
                self._promises.base_is_called_red(self.queue.tip)
                self.schedule.stop(Halt(BAD_ENVIRONMENT, "the base is red"))

    def _build(self, change: Change, onto: Point) -> None:
        candidate = self.world.repository.candidate(change, onto)
        if isinstance(candidate, Point):
            self._look_up_pass(candidate)
        results.candidate_built(self.queue, change, onto, candidate)

    def _fetch(self) -> None:
        self._look_up_pass(self.world.repository.tip.point)
        results.tip_seen(self.queue, self.world.repository.tip.point)

    def _move_the_ref(self, stack: dict[str, Point]) -> None:
        repository = self.world.repository
        if repository.ref != self.queue.tip.commit:
            return self._fetch()
        top = next(reversed(stack.values()), self.queue.tip)
        repository.ref = top.commit
        self._promises.ref_moved(stack)
        self.world.may_crash(likelier=20)
        results.tip_seen(self.queue, top, moved_by_us=True)
        return self.record(*(events.Landed(task=task, commit=point.commit) for task, point in stack.items()))

    def _follow_gate(self, tree: str, name: str) -> None:
        self._gate_jobs[tree] = name
        job = self.world.jobs.start_or_attach(name, self.world.scenario.gate_seconds)
        self._when_ended(job, partial(self._gate_ended, tree, job))

    def _gate_ended(self, tree: str, job: Job) -> None:
        world = self.world
        world.may_crash()
        del world.open_gates[self._gate_jobs.pop(tree)]
        faults = faults_in(world.repository.trees[tree])
        if tree not in world.flaked and world.happens(world.scenario.gate_flakes):
            world.flaked.add(tree)
            faults = faults or ["nobody"]
        # The output may name the culprits' files, an innocent task's, or none.
        named = world.chance.choice([faults, faults, [world.chance.choice(list(world.scenario.tasks))], []])
        output = "failed in " + " ".join(f"src/{task}/" for task in named) if faults else "passed"
        result = GateResult(
            not faults and not job.was_cut_short, output, job.was_cut_short, world.scenario.gate_seconds
        )
        world.clock.say("gate", f"{tree}: {result}")
        if result.green:
            world.passes.add(tree)
        for action in results.gate_ended(self.queue, tree, result):
            self._for_the_queue(action)

    def _look_up_pass(self, point: Point) -> None:
        if point.tree in self.world.passes:
            self.queue.passed[point.tree] = "passed"
