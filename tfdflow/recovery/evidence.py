"""What the host can see for itself about unlanded work. Git is enough; a journal, where there is one, adds to it."""

import re
from typing import Literal

from tfdflow.model.base import Data
from tfdflow.model.changes import Point
from tfdflow.model.config import Config
from tfdflow.model.globs import matching
from tfdflow.model.replies import Verdict
from tfdflow.model.state import TaskState
from tfdflow.model.text import count, one_line
from tfdflow.repo.clone import Clone
from tfdflow.repo.history import read_commits

DF12_PLANS = "docs/execplans"
_LISTED = 8
_PROGRESS = re.compile(r"(?ims)^#+ *progress\b.*?(?=^#{1,2} |\Z)")
_CHECKBOX = re.compile(r"(?m)^\s*[-*] \[([ xX])\]")


class Evidence(Data):
    task_id: str | None = None
    """In the roadmap as it is now, if the work is for one of its tasks."""
    head: str
    base: str | None
    """Where it left the landing target. None if the two share no history."""
    commits: int = 0
    subjects: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    outside_scope: tuple[str, ...] = ()
    """Files that no item of the plan said it would write."""
    protected: tuple[str, ...] = ()
    items_done: int = 0
    items: int = 0
    """Of the plan. 0 if none is known."""
    built: bool = False
    """Its run saw every builder finish."""
    gate: Literal["green", "red"] | None = None
    gate_output: str = ""
    reviews: dict[str, Verdict] = {}
    findings: tuple[str, ...] = ()
    conflicts: tuple[str, ...] = ()
    adds_nothing: bool = False
    """The landing target already has all that it changes."""
    ticked: bool = False
    uncommitted: tuple[str, ...] = ()
    """Edits in a worktree that has the branch checked out."""
    held_back: tuple[str, ...] = ()
    """Files that its builder wrote and that could not be committed."""
    parked: str = ""

    def lines(self) -> list[str]:
        merges = f"no, it conflicts in {_some(self.conflicts)}" if self.conflicts else "yes"
        facts = {
            "Parked": self.parked,
            "Commits": f"{self.commits}: {_some(self.subjects)}" if self.commits else "",
            "Changes": f"{count(len(self.files), 'file')}: {_some(self.files)}" if self.files else "",
            "Outside its plan": _some(self.outside_scope),
            "Protected": _some(self.protected),
            "Uncommitted": _some(self.uncommitted),
            "Held back": _some(self.held_back),
            "Plan": f"{self.items_done} of {count(self.items, 'item')} done" if self.items else "",
            "Gate": f"{self.gate or 'not run'} {one_line(self.gate_output[-200:]) if self.gate == 'red' else ''}",
            "Reviews": ", ".join(f"{node}: {verdict}" for node, verdict in self.reviews.items()),
            "Findings": _some(self.findings),
            "Merges": merges if self.base else "no, it shares no history with the base",
        }
        return [f"{label}: {text.strip()}" for label, text in facts.items() if text]


def _some(names: tuple[str, ...]) -> str:
    listed = one_line(", ".join(names[:_LISTED]), 300)
    return f"{listed} and {len(names) - _LISTED:,} more" if len(names) > _LISTED else listed


def base_of(clone: Clone, tip: str, head: str, state: TaskState | None) -> str | None:
    """Where the work begins. Work for a stacked pull request begins above the tip, which only the journal knows."""
    shared, known = clone.git.ask("merge-base", tip, head), state.base if state else None
    if shared and known and clone.git.is_ancestor(shared, known) and clone.git.is_ancestor(known, head):
        return known
    # The landing branch may since have been rebuilt, and the tasks that it held then are no part of this work.
    landed = [commit.id for commit in read_commits(clone.git, [head], [tip]) if commit.tasks and commit.id != head]
    return landed[-1] if shared and landed else shared


def gather(clone: Clone, config: Config, tip: Point, task: str | None, head: str, state: TaskState | None) -> Evidence:
    """What `state` says counts only if the work is still exactly as its run left it."""
    ticked = bool(task and tip.backlog.is_done(task))
    if not (base := base_of(clone, tip.commit, head, state)):
        return Evidence(task_id=task, head=head, base=None, ticked=ticked)
    # The roadmap is the host's to edit, so a branch's own tick neither counts as work nor conflicts.
    files = [path for path in clone.changes(base, head) if path != config.roadmap]
    merge = clone.replay(base, head, tip.commit)
    subjects = clone.git("log", "--no-merges", "--no-show-signature", "--format=%s", f"{base}..{head}").splitlines()
    scope = [glob for item in state.work_items for glob in item.writes or ["*"]] if state else ["*"]
    done, items = _written_progress(clone, config, task, head) if task else (0, 0)
    evidence = Evidence(
        task_id=task,
        head=head,
        base=base,
        commits=len(subjects),
        subjects=tuple(map(one_line, subjects[:20])),
        files=_names(files),
        outside_scope=_names(sorted(set(files).difference(matching(scope, files)))),
        protected=_names(matching(config.protected, files)),
        items_done=done,
        items=items,
        conflicts=_names([path for path in merge.conflicts if path != config.roadmap]),
        adds_nothing=not merge.conflicts and clone.git.changes(tip.tree, merge.tree).keys() <= {config.roadmap},
        ticked=ticked,
    )
    return evidence.model_copy(update=_journalled(state)) if state and state.head == head else evidence


def _names(paths: list[str]) -> tuple[str, ...]:
    return tuple(path.encode(errors="replace").decode() for path in paths)


def _written_progress(clone: Clone, config: Config, task: str, head: str) -> tuple[int, int]:
    """df12-build commits a plan whose progress section the builder ticks. That is a claim, so it never suffices."""
    plan = clone.git.read(head, f"{config.plans or DF12_PLANS}/roadmap-{task.replace('.', '-')}.md") or b""
    section = _PROGRESS.search(plan.decode(errors="replace"))
    boxes = _CHECKBOX.findall(section[0]) if section else []
    return sum(box != " " for box in boxes), len(boxes)


def _journalled(state: TaskState) -> dict[str, object]:
    workflow = state.workflow
    facts: dict[str, object] = {"parked": state.parked.reason if state.parked else ""}
    facts["held_back"] = tuple(path for held in state.held_back for path in held.paths)
    facts["built"] = all(map(state.passed, workflow.builders))
    if state.plan and workflow.builders:
        items, built = state.subjects(workflow.builders[0]), state.results[workflow.builders[0]]
        facts |= {"items": len(items), "items_done": len(items.keys() & built.keys())}
    reviews: dict[str, Verdict] = {}
    findings: list[str] = []
    for name in workflow.order:
        node, refusals = workflow.nodes[name], state.refusals(name)
        judged = any(result.commit == state.head for result in state.results[name].values())
        texts = [finding.text for result in refusals for finding in result.findings]
        if node.phase in ("gate", "integrate") and judged and all(text.startswith("The gate ") for text in texts):
            facts |= {"gate": "red" if refusals else "green", "gate_output": "\n".join(texts)}
        elif node.phase == "review" and (refusals or judged) and not node.advisory:
            reviews[name] = refusals[0].verdict if refusals else "pass"
            findings += map(one_line, texts)
    return facts | {"reviews": reviews, "findings": tuple(findings)}
