"""`tfdflow.toml`. A run freezes it at launch."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tfdflow.model.base import Declared
from tfdflow.model.documents import Misplaced, did_you_mean
from tfdflow.model.globs import check_glob

CI_FILES = ("/.github/workflows/", "/.github/actions/", "/.gitlab-ci.yml", "/.circleci/", "/.ci/", "/.buildkite/")
CI_FILES_AT_ROOT = ("/Jenkinsfile", "/azure-pipelines.yml", "/bitbucket-pipelines.yml", "/.travis.yml")

BuiltInAgent = Literal["claude", "codex", "codex-thread", "copilot", "gemini"]
AgentKind = BuiltInAgent | Literal["acp", "command"]
Weight = Literal["light", "normal", "heavy"]
Glob = Annotated[str, AfterValidator(check_glob)]
_one_or_many = BeforeValidator(lambda value: [value] if isinstance(value, str) else value, str | list[str])
Strings = Annotated[tuple[Annotated[str, Field(pattern=r"^[^\x00]*[^\s\x00][^\x00]*$")], ...], _one_or_many]
Globs = Annotated[tuple[Glob, ...], _one_or_many]
_A_YEAR = 365 * 86400.0
# People write `inf` for "no deadline". JSON cannot store that and timers overflow on it, so it stands for a year.
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=True), AfterValidator(lambda seconds: min(seconds, _A_YEAR))]


class Agent(Declared):
    kind: AgentKind = "command"
    """Which adapter drives it. An agent named after a built-in one is of that kind."""
    command: tuple[str, ...] = ()
    """The program and its arguments; for a built-in kind, a replacement for the program's name."""
    model: str | None = None
    effort: str | None = None
    env: dict[str, str] = {}
    """Variables set for this agent alone."""
    sandbox: bool = True
    """Whether a builder runs inside the CLI's own sandbox, where it has one."""
    domains: Strings = ()
    """Further hosts that a sandboxed builder may reach, such as a private package registry."""

    @model_validator(mode="after")
    def _has_a_program(self) -> Self:
        if self.kind in ("command", "acp") and not self.command:
            raise ValueError('give the program to run, as command = ["my-agent", "--headless"]')
        return self


class Binding(Declared):
    """Who performs a role. One agent is exact; several are tried in order."""

    agent: Strings = ()
    model: str | None = None
    effort: str | None = None


class Route(Binding):
    """A binding for the work items that write to `paths` or have `weight`."""

    paths: Globs = ()
    weight: Weight | None = None


class Limits(Declared):
    tasks: PositiveInt | None = None
    """Tasks with an agent at work, audits aside. The default follows the machine."""
    agents: PositiveInt | None = None
    gates: PositiveInt = 1
    agent_seconds: Seconds = 5400
    idle_seconds: Seconds = 1200
    """How long a built-in agent's stream may stay silent."""
    gate_seconds: Seconds = 3600
    """The deadline of each gate, setup and format command."""
    max_calls: PositiveInt | None = None
    """The run's cap on agent calls. The default is three times the forecast."""
    max_cost: PositiveFloat | None = None
    """The run's cap in US dollars, over the calls that report a cost."""
    max_tokens: PositiveInt | None = None
    max_tasks: PositiveInt | None = None
    parked_in_a_row: PositiveInt = 3
    """Pause after this many tasks park with no landing between them."""
    growth: NonNegativeInt = 10
    """How many proposals may become tasks or addenda of the roadmap in one run."""
    free_disk_gb: NonNegativeFloat = 2
    """The worktree pool stops growing below this much free disk."""


class Layer(Declared):
    name: str
    paths: Globs


class PullRequests(Declared):
    merge: Literal["never", "squash", "rebase", "merge"] = "never"
    """How tfdflow asks the forge to merge a green request. With "never", a person merges."""
    poll_seconds: Seconds = 30


class ExecutorConfig(Declared):
    temporal: str | None = None
    """`host:port` of a Temporal server. Without it, jobs run on this machine."""
    namespace: str = "default"
    tls: bool = False
    """Implied by any of the `tls_` files, and by an API key."""
    tls_ca: str | None = None
    """A PEM file with the authority that signed the server's certificate."""
    tls_cert: str | None = None
    """With `tls_key`, the PEM files of this machine's own certificate."""
    tls_key: str | None = None
    api_key_env: str | None = None
    """The name of the variable that holds the API key."""
    remote: str | None = None
    """The git URL through which commits travel. The default is the target's origin."""
    queue: str | None = None
    """Tells this project's workers from others' in the namespace. The default is the last word of `remote`."""
    labels: dict[str, str] = {}
    """The worker label for a role, a command's node, or "gates"."""
    heartbeat_seconds: Seconds = Field(30, ge=2)
    """A worker that is silent for this long is taken for dead."""
    wait_seconds: Seconds = 120
    """How long a run goes without the server, or without a worker for a label, before it pauses."""

    @model_validator(mode="after")
    def _certificate_has_its_key(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("give both tls_cert and tls_key, or neither")
        return self


def _binding(value: Any) -> Any:
    return {"agent": value} if isinstance(value, str | list) else value


class Config(Declared):
    base: str | None = None
    """The branch to build on. The default is the current branch, or the remote's HEAD for "push" and "pr"."""
    remote: str | None = None
    """The base's remote. The default is the one that git uses for it, else `origin` or the only one."""
    folder: str = ""
    """Where in a worktree the project's commands run. The default is the folder that holds tfdflow.toml."""
    roadmap: str = "docs/roadmap.md"
    land: Literal["branch", "push", "pr"] = "branch"
    workflow: str | None = None
    """The default is "roadmap" for roadmap tasks and "standard" for a goal."""
    gates: Strings = ()
    """Shell commands that must pass in a clean checkout."""
    parallel_gates: bool = False
    """Each gate command is a job of its own, in its own checkout, and `limits.gates` of them run at once."""
    gate_env: Strings = ()
    """Names of variables that change what the gates do. A cached pass holds only for the same values."""
    setup: Strings = ()
    """Shell commands that make a worktree usable."""
    lockfiles: Globs = ("*.lock", "*-lock.json", "*-lock.yaml", "go.sum", "requirements*.txt", "pyproject.toml")
    """`setup` runs again when one of these files changes."""
    format: Strings = ()
    """Shell commands that the host runs on a builder's edits before it commits them."""
    copied: Globs = Field((), alias="copy")
    """Git-ignored files that are copied from the checkout into worktrees, and never committed."""
    keep: Globs = ("target/", "node_modules/")
    """Git-ignored caches that survive between gates."""
    protected: Globs = CI_FILES + CI_FILES_AT_ROOT
    """A change to these paths waits for the operator."""
    docs: Strings = ()
    """Design documents that agents are pointed to."""
    plans: str | None = None
    """A folder, such as "docs/execplans", in which approved plans land with their tasks."""
    lookahead: bool = True
    notify: str | None = None
    """A shell command that runs when a task parks, an approval waits or the run ends."""
    pass_env: Strings = ()
    """Names of variables that jobs get although they look like push credentials."""
    limits: Limits = Limits()
    agents: dict[str, Agent] = {}
    roles: dict[str, Annotated[Binding, BeforeValidator(_binding, str | list[str] | Binding)]] = {}
    routes: tuple[Route, ...] = ()
    layers: tuple[Layer, ...] = ()
    """Lowest first. A lower layer may not import a higher one."""
    pull_requests: PullRequests = PullRequests()
    executor: ExecutorConfig = ExecutorConfig()

    @model_validator(mode="before")
    @classmethod
    def _built_in_names_imply_their_kind(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(agents := data.get("agents"), dict):
            built_in = {n: a for n, a in agents.items() if n in get_args(BuiltInAgent) and isinstance(a, dict)}
            return data | {"agents": agents | {name: {"kind": name} | agent for name, agent in built_in.items()}}
        return data

    @model_validator(mode="after")
    def _bindings_name_known_agents(self) -> Self:
        known = [*self.agents, *get_args(BuiltInAgent)]
        bindings: dict[tuple[str, str | int], Binding] = {("roles", role): b for role, b in self.roles.items()}
        bindings |= {("routes", number): route for number, route in enumerate(self.routes)}
        for location, binding in bindings.items():
            for name in binding.agent:
                if name not in known:
                    advice = did_you_mean(name, known) or f"; declare it under [agents.{name}]"
                    raise Misplaced(location, f"unknown agent '{name}'{advice}")
        return self

    def agent(self, name: str) -> Agent:
        return self.agents.get(name) or Agent.model_validate({"kind": name})
