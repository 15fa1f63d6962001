"""What to change before the next run: where the time went, who sent work back, and what they kept finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from tfdflow.model.text import one_line
from tfdflow.views.facts import Facts
from tfdflow.views.history import History
from tfdflow.views.timeline import WAITS, Span, Timeline

_ADVICE = {
    "limits.tasks": "Raise limits.tasks to have more tasks at work at once.",
    "limits.agents": "Raise limits.agents to have more calls at once.",
    "slot": "Raise limits.tasks or limits.agents. The journal does not say which was in the way.",
    "limits.gates": "Raise limits.gates, or make the gates quicker.",
    "provider limit": "Give the role a second agent, to take over while the first is paused.",
    "operator": "Answer approvals and parked tasks sooner, or ask for fewer.",
}
_COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a also an and any are as at be been but by can could do does for from has have here if in into is it its line
        no not of on only or should so than that the then there these this to use was when which will with would""",
    )
)
_FINDING_CHARACTERS = 400


class _AgentFinding(NamedTuple):
    task: str
    node: str
    text: str


def time_by_kind(spans: Iterable[Span]) -> list[Facts]:
    """The kind that took longest comes first."""
    seconds: dict[str, float] = defaultdict(float)
    for span in spans:
        seconds[span.kind] += span.seconds
    total = sum(seconds.values()) or 1
    return [
        {"kind": kind, "what": WAITS.get(kind, kind), "seconds": seconds[kind], "share": seconds[kind] / total}
        for kind in sorted(seconds, key=lambda kind: seconds[kind], reverse=True)
    ]


def limits(timeline: Timeline) -> list[Facts]:
    """Only time on the critical path made the run longer, so that decides the order."""

    def by_limit(spans: Iterable[Span]) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        for span in spans:
            names_a_limit = span.kind in ("slot", "gate slot") and span.label
            seconds[span.label if names_a_limit else span.kind] += span.seconds
        return seconds

    critical = by_limit(timeline.critical_path)
    summed = by_limit(span for task in timeline.tasks for span in timeline.spans(task))
    return [
        {"limit": name, "critical_seconds": critical[name], "task_seconds": summed[name], "advice": _ADVICE[name]}
        for name in sorted(_ADVICE, key=lambda name: (-critical[name], -summed[name]))
        if summed[name] >= 1
    ]


def sent_back(timeline: Timeline) -> list[Facts]:
    """Each reviewer and gate. A fix call that answers several of them is shared among them."""
    nodes: dict[str, Facts] = defaultdict(lambda: {"verdicts": 0, "sent_back": 0, "fix_seconds": 0, "fix_cost": None})
    for task in timeline.history.tasks.values():
        for given in task.verdicts:
            nodes[given.node]["verdicts"] += 1
            if given.verdict != "pass":
                nodes[given.node]["sent_back"] += 1
        for job in task.jobs:
            for node in job.fixes_for:
                row = nodes[node]
                row["fix_seconds"] += timeline.of_job(job).seconds / len(job.fixes_for)
                if job.cost is not None:
                    row["fix_cost"] = (row["fix_cost"] or 0) + job.cost / len(job.fixes_for)
    return sorted(({"node": node} | row for node, row in nodes.items()), key=lambda row: -row["sent_back"])


def recurring_findings(history: History, most: int = 8) -> list[Facts]:
    """Reviewers never repeat a sentence, so findings are grouped by the pair of words that most tasks share."""
    findings = [
        _AgentFinding(given.task, given.node, one_line(finding["text"][: 2 * _FINDING_CHARACTERS], _FINDING_CHARACTERS))
        for task in history.tasks.values()
        for given in task.verdicts
        if not given.by_host
        for finding in given.findings
    ]
    with_phrase: dict[str, set[int]] = defaultdict(set)
    for number, finding in enumerate(findings):
        for phrase in _phrases(finding.text):
            with_phrase[phrase].add(number)
    groups: list[Facts] = []
    while with_phrase and len(groups) < most:
        task_counts = Counter[str]()
        for phrase, numbers in with_phrase.items():
            task_counts[phrase] = len({findings[number].task for number in numbers})
        [(commonest, task_count)] = task_counts.most_common(1)
        if task_count < 2:
            break
        grouped = with_phrase[commonest]
        members = [findings[number] for number in sorted(grouped)]
        groups.append(
            {
                "phrase": commonest,
                "example": members[0].text,
                "findings": len(members),
                "tasks": list(dict.fromkeys(member.task for member in members)),
                "nodes": sorted({member.node for member in members}),
            }
        )
        # A finding is in one group only, and a phrase that only one task has can never make a group.
        with_phrase = {phrase: numbers - grouped for phrase, numbers in with_phrase.items() if task_counts[phrase] > 1}
    return groups


def _phrases(text: str) -> list[str]:
    """Paths such as `src/a.py` are left out, as they say where a finding is and not what it is."""
    without_paths = " ".join(word for word in text.lower().split() if not re.search(r"\w[./]\w", word))
    words = [word for word in re.findall(r"[^\W\d_]{2,}", without_paths) if word not in _COMMON_WORDS]
    return [" ".join(pair) for pair in pairwise(words)] or words
