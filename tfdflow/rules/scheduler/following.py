"""Keeping a run's tasks in step with a source that people edit, and with a tip that others move."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tfdflow.model import events
from tfdflow.model.backlog import Backlog, Followed, ListedTask
from tfdflow.model.names import Names
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.state import TaskState
from tfdflow.model.text import one_line
from tfdflow.rules.scheduler.actions import Actions, CancelStep, Conclude, record
from tfdflow.rules.scheduler.state import Schedule, StepId


@dataclass(frozen=True)
class SourceEdit:
    """What has become of a run's tasks since the run last read its source."""

    old: Backlog
    new: Backlog
    old_names: Names
    followed: dict[str, Followed]

    @property
    def is_only_ticks(self) -> bool:
        same_tasks = self.old.tasks.keys() == self.new.tasks.keys() == self.followed.keys()
        return same_tasks and all(now.id == old and not now.change for old, now in self.followed.items())

    @property
    def names(self) -> Names:
        return self.old_names.after(self.old.tasks, self.followed, self.new.tasks)

    def news_for(self, state: TaskState) -> list[events.Event]:
        old_id = self.old_names.id_of(state.id) or ""
        if not state.started or not (now := self.followed.get(old_id)):
            return []
        news: list[events.Event] = []
        if now.id != old_id:
            news.append(events.Renumbered(task=state.id, id=now.id))
        entry = self.new.tasks[now.id]
        if now.change and not entry.done and not entry.left_out:
            news.append(events.Reworded(task=state.id, difference=now.change))
        return news


def follow_the_tip(schedule: Schedule, edit: SourceEdit | None, got_through: Mapping[str, str]) -> Actions:
    """At the start, and whenever the tip has changed by more than this run's own ticks.

    `got_through` has the tasks whose landing git shows and the journal does not, as after a crash, with their commits.
    """
    graph, tip = schedule.graph, schedule.queue.tip
    graph.backlog, schedule.queue.tip_is_new = tip.backlog, False
    still_open = [state for state in graph.states.values() if state.is_open and state.id not in got_through]
    news: list[events.Event] = []
    if edit:
        graph.names = edit.names
        news.append(events.RoadmapFollowed(commit=tip.commit, ids=graph.names.ids))
        news += [event for state in still_open for event in edit.news_for(state)]
    actions = record(*news, *(events.Landed(task=task, commit=commit) for task, commit in got_through.items()))
    for state in still_open:
        if closing := _closing_for(schedule, state):
            schedule.concluding.add(state.id)
            actions += [*withdraw(schedule, state, closing.reason), Conclude(closing)]
    return actions + take_new_tasks(schedule)


def landings_in_doubt(schedule: Schedule) -> list[tuple[str, str]]:
    """Each task and commit that the ref was about to move to, where the journal does not say that it did."""
    return [
        (task, commit)
        for task, state in schedule.graph.states.items()
        if not state.landed and not _is_with_the_forge(schedule.settings, state)
        for commit in state.landings
    ]


def _is_with_the_forge(settings: RunSettings, state: TaskState) -> bool:
    """Then only the forge can say whether it has landed."""
    return settings.forge_merges and bool(state.landings) and not state.parked


def _closing_for(schedule: Schedule, state: TaskState) -> events.Closed | None:
    if not state.spec.is_listed:
        return None
    entry = schedule.graph.entry(state.id)
    if entry and (why := schedule.graph.backlog.left_out.get(entry.id)):
        return events.Closed(task=state.id, how="skipped", reason=why)
    if (entry and not entry.done) or _is_with_the_forge(schedule.settings, state):
        return None
    reason = "it is ticked in the roadmap" if entry else "it is no longer in the roadmap"
    return events.Closed(task=state.id, how="elsewhere", reason=reason)


def withdraw(schedule: Schedule, state: TaskState, why: str) -> Actions:
    """Take the task out of the landing queue, and end the steps that wait there."""
    schedule.queue.withdraw(state.id)
    return [
        CancelStep(StepId(state.id, *key), why)
        for key in sorted(schedule.running.get(state.id, ()))
        if state.workflow.nodes[key[0]].phase in ("gate", "integrate")
    ]


def take_new_tasks(schedule: Schedule) -> Actions:
    """Those that the source has gained, and the optional ones that a task of the run has come to need."""
    graph, settings = schedule.graph, schedule.settings
    schedule.edges_changed = True
    added: dict[str, events.Task] = {}
    not_to_take = {*schedule.known, *settings.left_out}

    def add(entries: Iterable[ListedTask]) -> list[str]:
        names = []
        for entry in entries:
            name = graph.names.name_of(entry.id)
            if name not in not_to_take and not entry.done and entry.id not in graph.backlog.left_out:
                not_to_take.add(name)
                added[name] = task_for(entry, settings, graph.names)
                names.append(name)
        return names

    if settings.takes_new_tasks:
        add(entry for entry in graph.backlog.tasks.values() if not entry.optional)
    if any(entry.optional for entry in graph.backlog.tasks.values()):
        needing = [*(state.id for state in graph.states.values() if not state.closed), *added]
        while needing:
            needs = [graph.entry(need) for task in needing for need in graph.open_needs(task)]
            needing = add(entry for entry in needs if entry and entry.optional)
    schedule.known.update(added)
    return record(*(events.TaskAdded(task=name, spec=spec) for name, spec in added.items()))


def task_for(entry: ListedTask, settings: RunSettings, names: Names) -> events.Task:
    workflow = "addendum" if entry.addendum and "addendum" in settings.workflows else settings.workflow
    return events.Task(id=names.name_of(entry.id), title=one_line(entry.title), workflow=workflow)
