"""The operator, the people who push to the base, and other runs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from simulation.promises import Promises
from simulation.repository import SOURCE, Work
from simulation.world import World
from tfdflow.model import events
from tfdflow.model.backlog import Backlog, NewTask
from tfdflow.model.state import TaskState, fold_into

SOMEONE = "someone"


class People:
    def __init__(self, world: World, promises: Promises, on_push: Callable[[], None]) -> None:
        self._world = world
        self._promises = promises
        self._on_push = on_push
        self._retried: set[str] = set()

    def claim_tasks_elsewhere(self) -> None:
        """Another run takes them just after this one has read the claims, and later lands them or lets them go."""
        for task, character in self._world.scenario.tasks.items():
            if character.taken:
                self._world.claimed_by_others[task] = "another run"
                self._world.clock.after(self._world.chance.uniform(10, 600), partial(self._give_back, task))

    def _give_back(self, task: str) -> None:
        del self._world.claimed_by_others[task]
        if self._world.happens(0.5):
            self._push(f"another run lands {task}", backlog=SOURCE.mark_done(self._backlog, task))

    def give_an_order(self) -> None:
        chance, states = self._world.chance, self._states()
        order = chance.choice(["pause", "stop", "stop now", "skip", "skip", "decide"])
        self._world.counts["orders"] += 1
        if order == "pause":
            self._order(events.OperatorAsked(to="pause"))
            self._world.clock.after(chance.uniform(1, 200), partial(self._order, events.OperatorAsked(to="continue")))
        elif order == "decide":
            self.decide_what_waits()
        elif order != "skip":
            self._order(events.OperatorAsked(to=order))
        elif still_open := [task for task, state in states.items() if state.is_open]:
            self._order(events.Closed(task=chance.choice(still_open), how="skipped", reason="by the operator"))

    def decide_what_waits(self) -> bool:
        """Answer each approval, and retry each parked task once. Says whether there was anything to decide."""
        orders: list[events.Event] = []
        for task, state in self._states().items():
            for hold in state.holds.values():
                approved = self._world.happens(0.8)
                orders.append(
                    events.Answered(task=task, node=hold.node, fingerprint=hold.fingerprint, approved=approved)
                )
            if state.parked and task not in self._retried:
                self._retried.add(task)
                orders.append(events.Retried(task=task))
        for order in orders:
            self._order(order)
        return bool(orders)

    def move_the_base(self) -> None:
        chance, backlog = self._world.chance, self._backlog
        how = chance.choice(["commit", "edit the shared file", "break", "tick", "reword", "add"])
        task = backlog.tasks[chance.choice(list(backlog.tasks))]
        self._world.counts["moves of the base"] += 1
        if how == "tick":
            self._push(f"ticks {task.id}", backlog=SOURCE.mark_done(backlog, task.id))
        elif how == "reword":
            self._world.counts["rewordings"] += 1
            tasks = backlog.tasks | {task.id: replace(task, text=f"{task.text}!")}
            self._push(f"rewords {task.id}", backlog=replace(backlog, tasks=tasks))
        elif how == "add":
            new = NewTask(f"t{len(backlog.tasks) + 1}", requires=chance.choice([(), (task.id,)]))
            self._push(f"adds {new.title}", backlog=SOURCE.add(backlog, new)[0])
        else:
            version = len(self._world.repository.commits)
            work = Work(SOMEONE, version, broken=how == "break", shares_a_file=how == "edit the shared file")
            self._push(how, works=self._world.repository.tip.works | {work})

    def mend_the_base(self) -> None:
        works = self._world.repository.tip.works
        self._push("mends the base", works=frozenset(work for work in works if not work.broken))

    def hold_the_lock(self) -> None:
        def let_go() -> None:
            self._world.lock_is_elsewhere = False

        self._world.lock_is_elsewhere = True
        self._world.clock.after(self._world.chance.uniform(1, 300), let_go)

    @property
    def _backlog(self) -> Backlog:
        return self._world.repository.tip.point.backlog

    def _push(self, what: str, *, works: frozenset[Work] | None = None, backlog: Backlog | None = None) -> None:
        repository = self._world.repository
        works = repository.tip.works if works is None else works
        repository.ref = repository.commit(repository.ref, works, backlog or self._backlog).commit
        self._world.clock.say(SOMEONE, f"{what}, so the base is at {repository.ref}")
        self._on_push()

    def _order(self, event: events.Event) -> None:
        self._promises.recorded(event)
        self._world.journal.append(event)

    def _states(self) -> dict[str, TaskState]:
        states: dict[str, TaskState] = {}
        for event in self._world.journal:
            fold_into(states, event, self._world.settings.workflows)
        return states
