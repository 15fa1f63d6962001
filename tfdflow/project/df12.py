"""A df12-build sidecar's `args.json` and `odw.config.json`, as settings for `tfdflow.toml`."""

import re
from pathlib import Path
from typing import Any, get_args

import tomlkit
from pydantic import ConfigDict, Field, PositiveInt
from pydantic.alias_generators import to_camel

from tfdflow.model.base import Data
from tfdflow.model.config import BuiltInAgent, Config
from tfdflow.model.documents import validated
from tfdflow.model.json_text import read_json
from tfdflow.sidecar.files import read_text

_ROLES = {
    "plan": ("planner",),
    "build": ("engineer",),
    "review": ("plan-reviewer", "code-reviewer", "expert-reviewer", "auditor"),
    "triage": ("triager",),
    "assessment": ("assessor",),
}
_INSTEAD = {
    "taskId": "use `tfdflow run --task ID`",
    "dryRun": "use `tfdflow run --dry-run`",
    "projectRoot": "give the repository to `tfdflow run`",
    "max(Design|Review)Rounds": "set `rounds` on the workflow's nodes",
    "max(Planning|Build)Parallel": "`limits.agents` covers every stage",
    "coderabbit.*": "add CodeRabbit to the workflow as a review command",
    "csCheck.*": "add the command to `gates`",
    "resume.*|assessPartialBranches": "use `tfdflow resume` and `tfdflow assess`",
    "host(CommitGates|GatesBetweenWorkItems)": "the host always runs the gates",
    "researchNote": "put it in AGENTS.md",
    "(search|grepai|memtrace).*": "name the search tool in AGENTS.md",
    "runsRoot|workflowsRoot|workspaceMode": "tfdflow manages its own sidecar",
}


class _File(Data):
    """Any key that a subclass does not declare has no counterpart in tfdflow, and is reported."""

    model_config = ConfigDict(extra="allow", alias_generator=to_camel)


class _Args(_File):
    base: str = "main"
    roadmap: str = "docs/roadmap.md"
    design_docs: str | tuple[str, ...] = ()
    commit_gates: tuple[str, ...] = ("make all",)
    commit_gate_timeout_seconds: PositiveInt | None = None
    max_parallel: PositiveInt | None = None
    max_tasks: PositiveInt | None = None
    auto_merge: bool = True
    plan_adapter: str = "claude"
    build_adapter: str = "codex"
    review_adapter: str = "claude"
    triage_adapter: str = "codex"
    assessment_adapter: str | None = None
    plan_model: str = ""
    build_model: str = ""
    review_model: str = ""
    triage_model: str = ""
    assessment_model: str = ""


class _Adapter(_File):
    command: list[str] = Field(min_length=1)
    env: dict[str, str] = Field({})
    stdin: str | None = None
    label: Any = None
    flags: Any = None


class _Runtime(_File):
    default_adapter: str | None = None
    concurrency: PositiveInt | None = None
    max_agents: PositiveInt | None = None
    timeout: PositiveInt | None = None
    adapters: dict[str, _Adapter] = Field({})


def convert(sidecar: Path) -> tuple[dict[str, Any], list[str]]:
    """The settings, and a line for each thing that has no counterpart."""
    args = _read(_Args, sidecar / "args.json")
    runtime = _read(_Runtime, sidecar / "odw.config.json")
    left = _unconverted("args.json: ", args) + _unconverted("odw.config.json: ", runtime)
    agents = _given({name: _agent(name, adapter, left) for name, adapter in runtime.adapters.items()})
    docs = args.design_docs.split(",") if isinstance(args.design_docs, str) else args.design_docs
    limits = {
        "tasks": args.max_parallel,
        "agents": runtime.concurrency,
        "agent_seconds": runtime.timeout,
        "gate_seconds": args.commit_gate_timeout_seconds,
        "max_calls": runtime.max_agents,
        "max_tasks": args.max_tasks,
    }
    settings = {
        "base": args.base,
        "roadmap": args.roadmap,
        "land": "push" if args.auto_merge else "branch",
        "docs": [doc.strip() for doc in docs if doc.strip()],
        "limits": _given(limits),
        "agents": agents,
        "roles": _roles(args, runtime, [*agents, *get_args(BuiltInAgent)], left),
    }
    settings = _given(settings) | {"gates": list(args.commit_gates)}
    validated(Config, settings, str(sidecar))
    return settings, left


def _read[F: _File](model: type[F], file: Path) -> F:
    return validated(model, read_json(read_text(file), str(file)), str(file))


def _given(table: dict[str, Any]) -> dict[str, Any]:
    """The table without its empty values."""
    return {key: value for key, value in table.items() if value}


def _unconverted(prefix: str, file: _File) -> list[str]:
    return [
        prefix + key + "".join(f" ({advice})" for keys, advice in _INSTEAD.items() if re.fullmatch(keys, key))
        for key in file.model_extra or ()
    ]


def _agent(name: str, adapter: _Adapter, left: list[str]) -> dict[str, Any]:
    place = f"odw.config.json: adapters.{name}"
    line = " ".join(adapter.command)
    left += _unconverted(f"{place}.", adapter)
    program = adapter.command[0]
    if (kind := Path(program).name) in get_args(BuiltInAgent):
        left.append(f"{place}.command (only its model and effort are kept: tfdflow sets the flags and the sandbox)")
        model = re.search(r" (?:--model|-m)[ =](\w\S*)", line)
        effort = re.search(r" (?:model_reasoning_effort=|--effort[ =])\W?(\w+)", line)
        settings: dict[str, Any] = {"kind": kind}
        if program != kind:
            settings["command"] = [program]
        if model:
            settings["model"] = model[1]
        if effort:
            settings["effort"] = effort[1]
        return _given(settings | {"env": adapter.env})
    if adapter.stdin != "{prompt}" or re.search(r"\{(?!workspace\})\w+\}", line):
        left.append(f"{place} (a command agent must read its prompt on stdin)")
        return {}
    command = [word.replace("{workspace}", ".") for word in adapter.command]
    return _given({"kind": "command", "command": command, "env": adapter.env})


def _roles(args: _Args, runtime: _Runtime, known: list[str], left: list[str]) -> dict[str, Any]:
    chosen: dict[tuple[str, ...], tuple[str, str]] = {("default",): (runtime.default_adapter or args.build_adapter, "")}
    for stage, names in _ROLES.items():
        chosen[names] = getattr(args, f"{stage}_adapter") or args.review_adapter, getattr(args, f"{stage}_model")
    roles: dict[str, Any] = {}
    for names, (agent, model_at_effort) in chosen.items():
        if agent not in known:
            left.append(f"{', '.join(names)}: the adapter '{agent}' (declare it under [agents], then set [roles])")
            continue
        model, _, effort = model_at_effort.partition("@")
        binding = tomlkit.inline_table()
        binding.update(_given({"agent": agent, "model": model, "effort": effort}))
        roles |= dict.fromkeys(names, binding if model else agent)
    return roles
