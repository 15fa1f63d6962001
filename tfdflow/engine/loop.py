"""The one loop that drives a run: tell the rules what has happened, and carry out what they decide."""

import shutil
import time
from collections.abc import Callable, Iterable, Sequence

from tfdflow.engine.actions import Performer
from tfdflow.engine.following import edit_since, last_read
from tfdflow.engine.hooks import LiveRun, RunHooks
from tfdflow.engine.reporting import Reporter, log_event
from tfdflow.model import events
from tfdflow.rules.queue.decide import decide as decide_for_the_queue
from tfdflow.rules.queue.results import time_passed
from tfdflow.rules.scheduler.actions import SchedulerAction
from tfdflow.rules.scheduler.decide import decide
from tfdflow.rules.scheduler.ending import RunEnding, can_go_on, ending_of, tasks_to_give_up, unfinished_tasks
from tfdflow.rules.scheduler.following import follow_the_tip, landings_in_doubt
from tfdflow.rules.scheduler.reactions import after_a_restart, outage_changed, react
from tfdflow.rules.scheduler.state import BAD_ENVIRONMENT, Halt
from tfdflow.sidecar import pauses, tasks

POLL_SECONDS = 0.2
"""How often the journal is read for the operator's commands."""
LOOK_AROUND_SECONDS = 5
FETCH_SECONDS = 60
"""How often the target is fetched, to build on what others have pushed."""
FULL_DISK_BYTES = 50_000_000
_AT_A_STANDSTILL = ("parked", "approval", "blocked", "waiting")


class Loop:
    def __init__(
        self,
        live: LiveRun,
        run_hooks: Sequence[RunHooks],
        *,
        source_read_at: float,
        wait: bool,
        show: Callable[[events.Event], None],
        redraw: Callable[[], None],
    ) -> None:
        """With `wait`, the run stays alive while work waits for the operator."""
        self._run = live.run
        self._stored = live.stored
        self._schedule = live.schedule
        self._background = live.background
        self._run_hooks = run_hooks
        self._wait = wait
        self._show = show
        self._redraw = redraw
        self._performer = Performer(live, source_read_at)
        self._reporter = Reporter(live.schedule, live.stored)
        self._followed_commit, live.run.graph.names = last_read(live.stored.database, live.run.id)
        self._looked_around = self._fetched = time.monotonic()
        self._disk_is_full = False

    async def drive(self, orders: Iterable[events.OperatorAsked]) -> RunEnding:
        """Returns when nothing more can be done. `orders` were given while the coordinator was starting."""
        self._carry_out(after_a_restart(self._schedule))
        for order in orders:
            self._carry_out(react(self._schedule, order, time.time()))
        self._follow_the_tip()
        for hooks in self._run_hooks:
            hooks.begin()
        next_poll = 0.0
        while True:
            if time.monotonic() >= next_poll:
                next_poll = time.monotonic() + POLL_SECONDS
                self._poll()
            self._settle()
            if self._is_over():
                return self._end()
            if not self._stored.news:
                await self._background.sleep(next_poll - time.monotonic())

    def _settle(self) -> None:
        """The rules decide only once they have seen all that has happened, so they never act on an old state."""
        a_task_came_to_rest = False
        while True:
            self._notice_trouble()
            if self._schedule.queue.tip_is_new:
                self._follow_the_tip()
            elif self._stored.news:
                event = self._stored.news.popleft()
                self._pass_round(event)
                a_task_came_to_rest |= isinstance(event, events.Landed | events.Closed | events.Parked)
            elif queue_actions := decide_for_the_queue(self._schedule.queue, time.time()):
                with self._background.stopping_the_run_on_error():
                    for action in queue_actions:
                        self._run.queue.carry_out(action)
            elif actions := decide(self._schedule, time.time(), disk_is_full=self._disk_is_full):
                self._carry_out(actions)
            else:
                break
        if a_task_came_to_rest:  # any other status can wait for the next poll
            self._reporter.publish()

    def _carry_out(self, actions: Iterable[SchedulerAction]) -> None:
        for action in actions:
            self._performer.carry_out(action)

    def _pass_round(self, event: events.Event) -> None:
        log_event(event)
        self._show(event)
        self._carry_out(react(self._schedule, event, time.time()))
        for hooks in self._run_hooks:
            hooks.observe(event)

    def _notice_trouble(self) -> None:
        schedule, tip = self._schedule, self._run.queue.tip
        if error := self._background.error:
            schedule.stop(Halt(BAD_ENVIRONMENT, str(error)))
        if schedule.halt:
            tip.impatient.set()
        self._carry_out(outage_changed(schedule, tip.outage))

    def _follow_the_tip(self) -> None:
        run, graph, tip = self._run, self._run.graph, self._run.tip
        since, self._followed_commit = self._followed_commit, tip.commit
        edit = edit_since(run.stacker, since, graph.names, tip.backlog) if since != tip.commit else None
        has_landed = run.queue.tip.target.has_landed
        got_through = {
            task: commit for task, commit in landings_in_doubt(self._schedule) if has_landed(commit, tip.commit)
        }
        self._carry_out(follow_the_tip(self._schedule, edit, got_through))
        if edit:
            entries = {task: graph.entry(task) for task, state in graph.states.items() if state.is_open}
            tasks.retitle(self._stored.database, run.id, {task: now.title for task, now in entries.items() if now})

    def _poll(self) -> None:
        """Look at what other processes can change."""
        schedule, stored, now = self._schedule, self._stored, time.monotonic()
        stored.catch_up()
        schedule.pauses.until = {pause.agent: pause.until for pause in pauses.latest(stored.database)}
        self._disk_is_full = shutil.disk_usage(stored.database.sidecar.root).free < FULL_DISK_BYTES
        time_passed(schedule.queue)
        if schedule.claimed:
            schedule.claims_seen(stored.claims.of_others())
        if now - self._fetched > FETCH_SECONDS:
            self._fetched = now
            schedule.look_at_the_tip()
        if now - self._looked_around > LOOK_AROUND_SECONDS:
            self._looked_around = now
            for hooks in self._run_hooks:
                hooks.look_around()
        self._redraw()
        self._reporter.publish()

    def _is_over(self) -> bool:
        schedule = self._schedule
        if self._background.under_way or can_go_on(schedule, self._run.resting):
            return False
        if schedule.halt:
            return True
        self._reporter.publish()
        if any(hooks.add_last_tasks() for hooks in self._run_hooks) or self._waits_for_another_run():
            return False
        if self._wait:  # what needs a task that the operator set aside would keep the run waiting for ever
            self._give_up_tasks(claimed={})
        return not (self._wait and unfinished_tasks(schedule))

    def _waits_for_another_run(self) -> bool:
        """Whether another run is at work on one of this run's tasks, whose dependants this run can then build."""
        database = self._stored.database
        for task, other_run in self._schedule.claimed.items():
            if (state := self._stored.states.get(task)) and state.is_open and database.is_live(other_run):
                theirs = tasks.get(database, other_run, task)
                if not theirs or theirs.status not in _AT_A_STANDSTILL:
                    return True
        return False

    def _give_up_tasks(self, claimed: dict[str, str]) -> None:
        while closings := tasks_to_give_up(self._run.graph, claimed):
            self._run.record(*closings)

    def _end(self) -> RunEnding:
        schedule = self._schedule
        if not schedule.halt:
            self._give_up_tasks(schedule.claimed)
        while self._stored.news:
            self._pass_round(self._stored.news.popleft())
        schedule.unreported.update(schedule.graph.states)
        self._reporter.publish()
        return ending_of(schedule)
