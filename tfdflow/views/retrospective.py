"""What to change before the next run: where the time went, who sent work back, and what they kept finding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from tfdflow.model.text import one_line
from tfdflow.views.history import History
from tfdflow.views.timeline import WAITS, Span, Timeline

Rows = list[dict[str, Any]]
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


def time_by_kind(spans: Iterable[Span]) -> Rows:
    """Most first."""
    seconds: dict[str, float] = defaultdict(float)
    for span in spans:
        seconds[span.kind] += span.seconds
    total = sum(seconds.values()) or 1
    return [
        {"kind": kind, "what": WAITS.get(kind, kind), "seconds": seconds[kind], "share": seconds[kind] / total}
        for kind in sorted(seconds, key=seconds.__getitem__, reverse=True)
    ]


def limits(timeline: Timeline) -> Rows:
    """Only time on the critical path made the run longer, so that decides the order."""

    def by_limit(spans: Iterable[Span]) -> dict[str, float]:
        seconds: dict[str, float] = defaultdict(float)
        for span in spans:
            seconds[span.label if span.kind.endswith("slot") and span.label else span.kind] += span.seconds
        return seconds

    critical = by_limit(timeline.critical_path)
    summed = by_limit(span for task in timeline.tasks for span in timeline.spans(task))
    return [
        {"limit": name, "critical_seconds": critical[name], "task_seconds": summed[name], "advice": _ADVICE[name]}
        for name in sorted(_ADVICE, key=lambda name: (-critical[name], -summed[name]))
        if summed[name] >= 1
    ]


def sent_back(timeline: Timeline) -> Rows:
    """Each reviewer and gate. A fix call that answers several of them is shared among them."""
    nodes: dict[str, dict[str, Any]] = defaultdict(
        lambda: {"verdicts": 0, "sent_back": 0, "fix_seconds": 0, "fix_cost": None}
    )
    for life in timeline.history.lives.values():
        for ruling in life.rulings:
            nodes[ruling.node]["verdicts"] += 1
            nodes[ruling.node]["sent_back"] += ruling.verdict != "pass"
        for job in life.jobs:
            for node in job.mends:
                nodes[node]["fix_seconds"] += timeline.of_job(job).seconds / len(job.mends)
                if job.cost is not None:
                    nodes[node]["fix_cost"] = (nodes[node]["fix_cost"] or 0) + job.cost / len(job.mends)
    return sorted(({"node": node} | row for node, row in nodes.items()), key=lambda row: -row["sent_back"])


def recurring_findings(history: History, most: int = 8) -> Rows:
    """Reviewers never repeat a sentence, so findings are grouped by the pair of words that most tasks share."""
    findings = [
        (ruling, one_line(finding["text"][: 2 * _FINDING_CHARACTERS], _FINDING_CHARACTERS))
        for life in history.lives.values()
        for ruling in life.rulings
        if not ruling.by_host
        for finding in ruling.findings
    ]
    with_phrase: dict[str, set[int]] = defaultdict(set)
    for number, (_, text) in enumerate(findings):
        for phrase in _phrases(text):
            with_phrase[phrase].add(number)
    groups: Rows = []
    while len(groups) < most:
        spread = Counter({phrase: len({findings[n][0].task for n in found}) for phrase, found in with_phrase.items()})
        if not spread or spread.most_common(1)[0][1] < 2:
            break
        phrase = spread.most_common(1)[0][0]
        members = [findings[number] for number in sorted(with_phrase[phrase])]
        groups.append(
            {"phrase": phrase, "example": members[0][1], "findings": len(members)}
            | {"tasks": list(dict.fromkeys(ruling.task for ruling, _ in members))}
            | {"nodes": sorted({ruling.node for ruling, _ in members})}
        )
        with_phrase = {other: found - with_phrase[phrase] for other, found in with_phrase.items() if spread[other] > 1}
    return groups


def _phrases(text: str) -> list[str]:
    """Places in the code are left out, as they say where a finding is and not what it is."""
    words = re.findall(r"[^\W\d_]{2,}", " ".join(w for w in text.lower().split() if not re.search(r"\w[./]\w", w)))
    telling = [word for word in words if word not in _COMMON_WORDS]
    return [" ".join(pair) for pair in pairwise(telling)] or telling
