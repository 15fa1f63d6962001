"""The settings that a run freezes: the config, with all that was left to the machine resolved, and the workflows."""

import hashlib
import os
from pathlib import Path

import psutil

from tfdflow.agents.registry import installed
from tfdflow.model.config import Binding, Config
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.model.paths import CONFIG_FILE, GUIDES, SETTINGS
from tfdflow.model.run_settings import RunSettings
from tfdflow.project.bases import with_base
from tfdflow.project.library import Library
from tfdflow.project.package import other_roadmaps, seen_from_the_root
from tfdflow.project.settings import load_config, team_review_mode
from tfdflow.repo.checkout import Checkout
from tfdflow.sidecar.files import bundled

_GIGABYTES_PER_AGENT = 1.5
_PHASES = ("default", "plan", "review", "implement", "audit")
_ADVERSARIAL = (
    "Review adversarially: assume that the change is wrong, and look for the input or order of events that shows it."
)


def resolved_config(
    checkout: Checkout, file: Path | None, *, base: str | None = None, on_the_trunk: bool = False
) -> Config:
    """A `base` that is given overrides the file's."""
    return resolved(checkout, load_config(checkout.project, file), base=base, on_the_trunk=on_the_trunk)


def resolved(checkout: Checkout, config: Config, *, base: str | None = None, on_the_trunk: bool = False) -> Config:
    config = seen_from_the_root(config, checkout.project_path)
    config = with_base(checkout, config.model_copy(update={"base": base or config.base}), on_the_trunk=on_the_trunk)
    if (folder := _in_the_repository(checkout, checkout.root / config.folder)) is None:
        raise UserError(f"the folder {config.folder} is outside the repository", "Correct `folder` in tfdflow.toml.")
    roadmap = Path(os.path.normpath(checkout.root / config.roadmap))
    if not roadmap.is_relative_to(checkout.root):
        raise UserError(f"the roadmap {config.roadmap} is outside the repository", "Correct `roadmap` in tfdflow.toml.")
    # Agents mostly wait for their model, so memory sets the limit sooner than cores do.
    fitting = min(4 * (os.cpu_count() or 1), int(psutil.virtual_memory().total / 2**30 / _GIGABYTES_PER_AGENT))
    agents = config.limits.agents or (2 * config.limits.tasks if config.limits.tasks else max(2, min(16, fitting)))
    limits = config.limits.model_copy(update={"agents": agents, "tasks": config.limits.tasks or max(1, agents // 2)})
    path = (
        roadmap.resolve().relative_to(checkout.root)
        if roadmap.resolve().is_relative_to(checkout.root)
        else roadmap.relative_to(checkout.root)
    )
    plans = config.plans and os.path.normpath(config.plans)
    if plans and (plans.startswith("/") or {".", "..", ".git"} & set(plans.lower().split("/"))):
        fix = 'Name one from its root, as in plans = "docs/execplans".'
        raise UserError(f"`plans` is '{config.plans}', which is no folder inside the repository", fix)
    return config.model_copy(
        update={"folder": folder, "roadmap": path.as_posix(), "plans": plans, "limits": limits, "roles": _roles(config)}
    )


def _in_the_repository(checkout: Checkout, path: Path) -> str | None:
    """From the root, which itself is the empty string. None for a path outside."""
    real = path.resolve()
    return "/".join(real.relative_to(checkout.root).parts) if real.is_relative_to(checkout.root) else None


def _roles(config: Config) -> dict[str, Binding]:
    """With no default agent, one builds and, where there are two, another vendor reviews."""
    if (default := config.roles.get("default", Binding())).agent:
        return config.roles
    if not (agents := list(config.agents) or installed()):
        return config.roles
    second = {"review": Binding(agent=(agents[1],))} if len(agents) > 1 else {}
    return second | config.roles | {"default": default.model_copy(update={"agent": (agents[0],)})}


def settings_for_a_run(
    checkout: Checkout, config: Config, workflow: str | None, *, goal: bool, config_file: Path | None
) -> RunSettings:
    library = Library(checkout.project)
    chosen = workflow or config.workflow or ("standard" if goal else "roadmap")
    in_repo = checkout.project / chosen
    main = library.workflow(str(in_repo) if not workflow and in_repo.is_file() and in_repo.suffix else chosen)
    lands = bool(main.of_phase("integrate"))
    helpers = {
        "assess": True,
        "record": bool(main.replying("team")),
        "triage": lands and not goal,
        "addendum": lands and not goal and not workflow,  # a workflow named at launch is for every task
    }
    workflows = {name: library.hosts_workflow(name) for name, wanted in helpers.items() if wanted}
    if main.takes != "host" and main.name in ("triage", "assess", "record"):
        main = main.model_copy(update={"name": f"own-{main.name}"})  # the host starts its workflows by these names
    workflows[main.name] = main
    if not config.roles:
        fix = "Install Claude Code, Codex, Copilot or Gemini, or declare your own under [agents] in tfdflow.toml."
        raise UserError("no agent is configured, and no agent CLI is installed", fix)
    if lands and main.gates == "required" and not config.gates:
        fix = 'Set the commands that prove the project sound, such as gates = ["make test"], in tfdflow.toml.'
        raise UserError("there are no gates, so nothing could be shown to work", fix)
    if team_review_mode(checkout.project) == "adversarial-review":
        for role in library.roles.keys() & {main.nodes[name].role for name in main.of_phase("review")}:
            library.roles[role] += f"\n\n{_ADVERSARIAL}"
    settings = RunSettings(
        config=config,
        workflow=main.name,
        workflows=workflows,
        roles=library.roles,
        contract=library.contract() if any(each.contract for each in workflows.values()) else "",
        project=checkout.project_path,
        config_path=_in_the_repository(checkout, config_file or checkout.project / CONFIG_FILE),
        config_source=source_of(config_file or checkout.project / CONFIG_FILE),
        settings_paths=_settings_paths(checkout, library),
        uses_roadmap=not goal,
    )
    check_names(settings, checkout)
    return settings


def _settings_paths(checkout: Checkout, library: Library) -> tuple[str, ...]:
    """Those that no fixed name covers: a workflow given by its path, the roles beside it, and what links lead to."""
    usual = [checkout.project / name for name in (*SETTINGS, *GUIDES)]
    bundled_folder = bundled("workflows")
    files = [
        file
        for file in (*library.files_read, *library.role_files().values())
        if not file.is_relative_to(bundled_folder)
    ]
    paths = [
        *usual,
        *other_roadmaps(checkout),
        *files,
        *(file.parent / "roles" for file in files if file.suffix != ".md"),
    ]
    return tuple(sorted(set(filter(None, (_in_the_repository(checkout, path) for path in paths)))))


def check_names(settings: RunSettings, checkout: Checkout) -> None:
    """A binding or a label for something that runs no job would be ignored."""
    config, roles = settings.config, [*Library(checkout.project).role_files(), *settings.roles]
    fix = f"Correct it in {settings.config_source[0] if settings.config_source else CONFIG_FILE}."
    for role in config.roles.keys() - {*_PHASES, *roles}:
        raise UserError(f"[roles] names '{role}', which is no role{did_you_mean(role, [*_PHASES, *roles])}", fix)
    commands = [name for each in settings.workflows.values() for name, node in each.nodes.items() if node.command]
    routable = ["gates", *roles, *commands]
    for key in config.executor.labels.keys() - routable:
        cause = f"[executor] has a label for '{key}', which is no role or command's node{did_you_mean(key, routable)}"
        raise UserError(cause, fix)


def source_of(config_file: Path) -> tuple[str, str]:
    held = config_file.read_bytes() if config_file.is_file() else b""
    return str(config_file.absolute()), hashlib.sha256(held).hexdigest()


def check_input(settings: RunSettings, *, goal: bool, change: bool) -> None:
    name, takes = settings.workflow, settings.workflows[settings.workflow].takes
    if change and takes != "change":
        raise UserError(f"the workflow {name} is not for reviewing a change", "Give one that says `takes: change`.")
    if takes == "change" and not change:
        raise UserError(f"the workflow {name} reviews a change that exists", "Use `tfdflow review BRANCH`.")
    if takes == "goal" and not goal:
        raise UserError(f"the workflow {name} is not for roadmap tasks", 'Give it a goal, with --goal "…".')
    if takes == "host" or settings.workflows[name].replying("triage"):
        raise UserError(f"only the host starts the workflow {name}", "See the others with `tfdflow workflow list`.")
