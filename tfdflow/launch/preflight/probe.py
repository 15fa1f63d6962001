"""Proof on disk that a builder can write in a worktree. Every CLI exits 0 when its edits were denied.

A probe is a real job and costs one small call, so a pass is remembered until the agent's settings or program change.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import anyio

from tfdflow.agents.programs import program
from tfdflow.engine.site import Site
from tfdflow.jobs.local import LocalExecutor
from tfdflow.jobs.processes import Processes
from tfdflow.launch.preflight.agents import unusable, uses
from tfdflow.launch.preflight.check import Check
from tfdflow.model.calls import Call, Usage
from tfdflow.model.config import Agent, Config
from tfdflow.model.jobs import Job, Outcome, Workspace
from tfdflow.model.replies import Built
from tfdflow.model.run_settings import RunSettings
from tfdflow.model.text import one_line
from tfdflow.repo.clone import Clone
from tfdflow.rules.agents import cast
from tfdflow.sidecar import locks
from tfdflow.sidecar.layout import Sidecar

FILE = "tfdflow-probe.txt"
SECONDS = 300
_RUN = "_probes"
"""Stands for the run in a probe's job id."""
_PROMPT = (
    "This checks that you can edit files here. Replace the contents of {file} with the word {word}. "
    'Do nothing else. Then reply with the JSON object {{"summary": "what happened"}}.'
)


@dataclass(frozen=True)
class Probes:
    open_clone: Callable[[], Clone]
    """The sidecar's own clone. It is opened only if a probe is due."""
    tell: Callable[[str], None]
    everyone: bool = False
    """Also probe the agents that have passed before, and command agents, which may not understand a probe's prompt."""

    def check(self, site: Site, settings: RunSettings) -> list[Check]:
        config = settings.config
        needed = [use for use in uses(settings) if use.writes]
        # In reverse, so that an agent with several uses is probed with the settings of its first.
        agents = {name: cast(config, use.binding, name).agent for use in reversed(needed) for name in use.binding.agent}
        checks = []
        faults = {}
        for name, agent in agents.items():
            label = f"agent {name}"
            record = _record(Sidecar.beside(site.checkout.root), agent)
            if not self.everyone and record.exists():
                checks.append(Check(label, "ok", "it wrote in a worktree when it was last probed"))
            elif self.everyone or agent.kind != "command":
                self.tell(f"Checking that {name} can write in a worktree, which takes one small call.")
                record.unlink(missing_ok=True)
                wrote, outcome, logs = _probe(self.open_clone(), site, agent)
                if wrote:
                    record.parent.mkdir(exist_ok=True)
                    record.touch()
                    checks.append(Check(label, "ok", f"it wrote in a worktree ({_price(outcome.answer.usage)})"))
                elif (fault := outcome.answer.fault) and fault.kind == "unusable":
                    faults[name] = fault
                else:
                    checks.append(_unproven(label, outcome, logs))
        return checks + [unusable(name, fault, needed, set(faults)) for name, fault in faults.items()]


def _record(sidecar: Sidecar, agent: Agent) -> Path:
    """The file that marks a pass. Its name changes with the agent's settings and with its installed program."""
    found = shutil.which(program(agent), path=agent.env.get("PATH"))
    installed = (os.path.realpath(found), Path(found).stat().st_mtime_ns) if found else None
    facts = f"{agent.model_dump_json(exclude={'model', 'effort'})} {installed!a}"
    return sidecar.root / "probes" / hashlib.sha256(facts.encode()).hexdigest()[:24]


def _probe(clone: Clone, site: Site, agent: Agent) -> tuple[bool, Outcome, Path]:
    word = secrets.token_hex(4)
    tip = site.tip.commit
    if clone is not site.clone:
        clone.fetch(site.clone.sidecar.clone, tip)
    # The file is committed first, so that no .gitignore can hide the edit.
    commit = clone.write(tip, clone.tree(tip), {FILE: b"unchanged\n"}, "Probe")
    job = _job(commit, site.config, agent, word)
    with locks.held(clone.sidecar.lock("probe")), closing(Processes()) as processes:
        outcome = anyio.run(_run, LocalExecutor(clone, None, processes), job)
    return word.encode() in (clone.git.read(outcome.commit, FILE) or b""), outcome, clone.sidecar.job(job.id)


def _job(commit: str, config: Config, agent: Agent, word: str) -> Job:
    prompt = _PROMPT.format(file=FILE, word=word)
    schema = Built.model_json_schema()
    variables = {"PHASE": "implement", "NODE": "probe", "ROLE": "", "TASK": "probe", "ITEM": "probe", "BASE": commit}
    return Job(
        id=f"{_RUN}/{agent.kind}/{word}",
        access="build",
        commit=commit,
        seconds=min(SECONDS, config.limits.agent_seconds),
        call=Call(agent=agent, writes=True, prompt=prompt, reply_schema=schema, title="tfdflow probe"),
        variables={f"TFDFLOW_{name}": value for name, value in variables.items()},
        workspace=Workspace(pass_env=config.pass_env, idle_seconds=config.limits.idle_seconds),
    )


async def _run(executor: LocalExecutor, job: Job) -> Outcome:
    try:
        return await executor.run(job)
    finally:
        with anyio.CancelScope(shield=True):  # also ends a probe that a crash left behind
            await executor.release_all(_RUN, but=())


def _unproven(label: str, outcome: Outcome, logs: Path) -> Check:
    fault = outcome.answer.fault
    reply = outcome.answer.reply or {}
    if fault and fault.kind in ("limit", "overload", "timeout", "interrupted"):
        return Check(label, "warning", f"it could not be probed, and will be at the next launch: {fault.text}")
    said = one_line(fault.text if fault else str(reply.get("summary", "")), 400)
    fix = f"Look in the CLI's own settings for a rule that denies edits. Its output is in {logs}"
    return Check(label, "failed", f"it was asked to edit a file in a worktree, and the file is unchanged: {said}", fix)


def _price(usage: Usage) -> str:
    return "the call's cost is unknown" if usage.cost is None else f"the call cost ${usage.cost:.3f}"
