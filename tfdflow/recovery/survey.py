"""`tfdflow assess`. It only reports: no ref of the target or its remote moves, and the journal gains no event."""

import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import anyio

from tfdflow.engine.branches import TaskBranch
from tfdflow.launch.idle import gate_alone
from tfdflow.model.changes import Change, Point
from tfdflow.model.config import Config
from tfdflow.model.errors import UserError
from tfdflow.model.status import OVER
from tfdflow.model.text import one_line
from tfdflow.project.ask import ask
from tfdflow.recovery import classify
from tfdflow.recovery.assessor import assessment_id, next_command, opinion_in, question
from tfdflow.recovery.evidence import Evidence, gather
from tfdflow.recovery.replies import Assessment
from tfdflow.recovery.survivors import Record, Survivors, record_of
from tfdflow.sidecar import tasks


@dataclass(frozen=True)
class AssessedWork:
    task: str
    branch: str | None
    """None for the work of an interrupted run, which is in the sidecar alone."""
    run: str | None
    assessment: Assessment
    evidence: Evidence
    next: str
    """The arguments of a tfdflow command."""

    def facts(self) -> dict[str, Any]:
        known = {"task": self.task, "branch": self.branch, "run": self.run, "next": self.next}
        return known | self.assessment.model_dump() | {"evidence": self.evidence.model_dump()}


class Survey(Survivors):
    def __init__(
        self, repo: Path, config_file: Path | None, *, agent: bool, gates: bool, tell: Callable[[str], None]
    ) -> None:
        """`tell` is given a line before anything slow begins."""
        super().__init__(repo, config_file)
        self._agent, self._gates, self._tell = agent, gates, tell

    def assess(self) -> Iterator[AssessedWork]:
        worktrees = self.checkout.worktrees()
        for branch in self.branches:
            record = self.record_for(branch)
            if self.has_landed(branch, record) or (record and not self.database.is_in_view(record.stored.run)):
                continue
            evidence = self._gather(branch, record)
            uncommitted = tuple(map(one_line, self.checkout.uncommitted(worktrees.get(branch.name))))
            if uncommitted or not (evidence.ticked and evidence.adds_nothing):
                yield self._judge(
                    branch.task, branch.name, evidence.model_copy(update={"uncommitted": uncommitted}), record
                )
        for record in self._interrupted():
            assert record.state.head
            evidence = self._gather(TaskBranch(record.state.id, "", record.state.head), record)
            yield self._judge(record.state.id, None, evidence, record)

    def _interrupted(self) -> Iterator[Record]:
        for row in tasks.of_unfinished_runs(self.database):
            task, run = row.id, row.run
            if row.origin == "host" or row.status in OVER:
                continue
            if self.database.is_live(run) or not self.database.is_in_view(run):
                continue
            record = record_of(self.database, task, run)
            has_work = record and record.is_open and record.state.head != record.state.base
            if record and has_work and not self.branches_of(task, record):
                yield record

    def _gather(self, branch: TaskBranch, record: Record | None) -> Evidence:
        config, task = self.config(record), self.task_now(branch, record)
        state = record.state if record else None
        return gather(self.clone, config, self.tip(config), task.id if task else None, branch.commit, state)

    def _judge(self, task: str, branch: str | None, evidence: Evidence, record: Record | None) -> AssessedWork:
        state = record.state if record and record.is_open else None
        run = record.stored.run if record and state else None
        untouched = bool(state and state.head == evidence.head)
        if state and run and state.started and not state.parked and (untouched or not state.holds):
            # Its run will go on with it, so it is not worth a gate or a call.
            found = classify.clear_case(evidence) or classify.by_default(evidence, f"run {run} is not done with it")
            waits = "notes" if state.holds else "status" if self.database.is_live(run) else f"resume --run {run}"
            return AssessedWork(task, branch, run, found, evidence, waits)
        if not evidence.gate and not classify.without_the_gate(evidence):
            evidence = self._gated(task, evidence, self.config(record))
        found = classify.clear_case(evidence) or self._opinion(task, evidence, record)
        command = next_command(task, found, evidence, as_its_run_left_it=untouched)
        if branch and len(self.branches_of(task, record)) > 1 and not command.startswith("retry"):
            command += f" --branch {shlex.quote(branch)}"
        if record and record.stored.settings.project:
            command += f" --run {record.stored.run}"
        return AssessedWork(task, branch, run, found, evidence, command)

    def _opinion(self, task: str, evidence: Evidence, record: Record | None) -> Assessment:
        opinion = opinion_in(record.stored.fold(assessment_id(task, evidence.head))) if record else None
        if not opinion and not self._agent:
            return classify.by_default(evidence, "no agent was asked")
        if not opinion:
            config = self.config(record)
            data = question(self.tip(config), task, record.state if record else None, evidence)
            self._tell(f"{task}: asking the assessor")
            try:
                opinion = ask(
                    self.checkout.project,
                    config,
                    "assessor",
                    Assessment,
                    data,
                    phase="assess",
                    task=task,
                    commit=evidence.head,
                )
            except UserError as error:
                return classify.by_default(evidence, one_line(error.cause))
        return classify.bounded(opinion, evidence)

    def _gated(self, task: str, evidence: Evidence, config: Config) -> Evidence:
        """The tree that would land now is gated, so a pass is a cache hit for the landing too."""
        if not config.gates or not evidence.base:
            return evidence
        tip = self.tip(config)
        stacker = self.stacker(config)
        tick = partial(stacker.source.mark_done, task_id=evidence.task_id) if evidence.task_id else None
        change = Change(task, evidence.base, evidence.head, "Assess", edit=tick)
        candidate = stacker.candidate(change, tip)
        if not isinstance(candidate, Point):
            return evidence
        result = anyio.run(gate_alone, self.checkout, self.clone, config, candidate, partial(self._may_gate, task))
        if not result:
            return evidence
        return evidence.model_copy(update={"gate": "green" if result.green else "red", "gate_output": result.output})

    def _may_gate(self, task: str) -> bool:
        if self._gates:
            self._tell(f"{task}: running the gates")
        return self._gates
