"""The engineering contract. Planners and reviewers read it whole, and builders get the sections that apply."""

import re
from collections.abc import Sequence

from tfdflow.phases.context import Step

_INTRODUCTIONS = {
    "plan": "Read all of this engineering contract, and plan within it.",
    "implement": "Keep to these parts of the engineering contract.",
    "review": "Check the whole of the work against this engineering contract.",
}


def _sections(contract: str) -> dict[str, str]:
    """By heading. What comes before the first is under the empty name."""
    start, *rest = re.split(r"(?m)^(?=## )", contract)
    sections = {"": start}
    for text in rest:
        name = _name(text.partition("\n")[0])
        sections[name] = sections.get(name, "") + text
    return sections


def _name(heading: str) -> str:
    return heading.strip("# ").casefold()


def check(step: Step, constraints: Sequence[str]) -> None:
    known = [name for name in _sections(step.run.settings.contract) if name]
    if known and (unknown := [heading for heading in constraints if _name(heading) not in known]):
        raise ValueError(f"constraints: '{unknown[0]}' is no section of the contract, which has {', '.join(known)}")


def text_for(step: Step) -> str:
    """A plan that names no section leaves its builders all of them."""
    state, contract = step.state, step.run.settings.contract
    if not state.workflow.contract or step.node.phase not in _INTRODUCTIONS or step.node.reply == "brief":
        return ""
    plans = state.replies(name for name in state.workflow.order if state.workflow.nodes[name].plans)
    if step.node.phase == "implement" and plans and (named := {*map(_name, plans[-1].get("constraints", ()))}):
        contract = "".join(text for name, text in _sections(contract).items() if not name or name in named)
    return f"{_INTRODUCTIONS[step.node.phase]}\n\n{contract.strip()}"
