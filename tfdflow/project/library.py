"""Finding workflows, role prompts and the engineering contract: the project's own first, then the built-in ones."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from tfdflow.model.documents import did_you_mean, read_yaml, validated, yaml_line
from tfdflow.model.errors import UserError
from tfdflow.model.paths import CLAUDE_AGENTS, PROJECT_FOLDER
from tfdflow.model.workflow import OPERATOR, Workflow
from tfdflow.project.sparse import with_sparse_settings
from tfdflow.project.workflow_file import WorkflowFile
from tfdflow.sidecar.files import bundled, read_text

MAX_CONTRACT_BYTES = 50_000
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_ALSO_KNOWN_AS = {
    "engineer": ("fullstack-engineer",),
    "planner": ("planner-lead",),
    "product-manager": ("pm",),
    "delivery-reviewer": ("verifier", "pm"),
    "accessibility-reviewer": ("a11y-reviewer",),
    "performance-reviewer": ("perf-reviewer",),
}
"""The names under which projects already keep these roles in `.claude/agents`."""


class Library:
    def __init__(self, repo: Path | None) -> None:
        repo = repo and with_sparse_settings(repo)
        self._repo, self._built_in = repo, bundled("workflows")
        self._workflow_folders = [*([repo / PROJECT_FOLDER / "workflows"] if repo else []), self._built_in]
        self.roles: dict[str, str] = {}
        """The prompts of the workflows loaded so far."""
        self.files_read: set[Path] = set()

    def workflow_files(self) -> dict[str, Path]:
        files = (file for folder in reversed(self._workflow_folders) for file in folder.glob("*.y*ml"))
        return dict(sorted({file.stem: file for file in files}.items()))

    def role_files(self, beside: Path | None = None) -> dict[str, Path]:
        files = _prompts_in(self._built_in / "roles")
        if self._repo:
            agents = _prompts_in(self._repo / CLAUDE_AGENTS)
            files |= {role: agents[n] for role, names in _ALSO_KNOWN_AS.items() for n in names[::-1] if n in agents}
            files |= agents | _prompts_in(self._repo / PROJECT_FOLDER / "roles")
        return files | (_prompts_in(beside / "roles") if beside and beside != self._built_in else {})

    def contract(self) -> str:
        own = self._repo and self._repo / PROJECT_FOLDER / "contract.md"
        file = own if own and own.exists() else self._built_in / "contract.md"
        return read_text(file, MAX_CONTRACT_BYTES).replace("\r\n", "\n")

    def workflow(self, name: str) -> Workflow:
        """By name, or by the path of its file."""
        known = self.workflow_files()
        file = known.get(name) or Path(name)
        if not file.is_file():
            advice = did_you_mean(name, list(known))
            raise UserError(f"there is no workflow '{name}'{advice}", "See them with `tfdflow workflow list`.")
        workflow, roles = self._read(file), self.role_files(file.parent)
        for node_name, node in workflow.nodes.items():
            if node.role in roles:
                self.roles.setdefault(node.role, prompt_in(roles[node.role]))
            elif node.role and node.role != OPERATOR:
                place = f"{file}:{yaml_line(read_text(file), ('nodes', node_name, 'role'))}"
                cause = f"{place}: unknown role '{node.role}'{did_you_mean(node.role, list(roles))}"
                raise UserError(cause, f"Write its prompt in {PROJECT_FOLDER}/roles/{node.role}.md.")
        return workflow

    def hosts_workflow(self, name: str) -> Workflow:
        """The project's version of `triage`, `assess`, `record` or `addendum` is used only if it does the same job.

        One that merely shares the name would be run on the host's tasks, which no review may follow.
        """
        built_in = self._built_in / f"{name}.yaml"
        does_the_job = _job_of(self._read(self.workflow_files()[name])) == _job_of(self._read(built_in))
        return self.workflow(name if does_the_job else str(built_in))

    def _read(self, file: Path, extended_by: tuple[Path, ...] = ()) -> Workflow:
        self.files_read.add(file)
        text = read_text(file)
        data = read_yaml(text, str(file))
        if isinstance(data, dict) and "extends" in data:
            name, chain = str(data.pop("extends")), (*extended_by, file)
            # A file that takes a built-in workflow's name can still extend it.
            found = (found for folder in self._workflow_folders for found in folder.glob("*.y*ml"))
            if not (parent := next((one for one in found if one.stem == name and one not in chain), None)):
                place, advice = yaml_line(text, ["extends"]), did_you_mean(name, list(self.workflow_files()))
                cause = f"{file}:{place}: there is no other workflow '{name}' to extend{advice}"
                raise UserError(cause, "See them with `tfdflow workflow list`.")
            inherited = self._read(parent, chain).model_dump(mode="json", exclude_unset=True)
            data = _laid_over(inherited | {"name": file.stem}, data, depth=3)
        return validated(WorkflowFile, data, str(file), partial(yaml_line, text))


def _job_of(workflow: Workflow) -> tuple[bool, bool, set[str]]:
    """Whether it builds, whether it lands, and which of the host's questions it answers."""
    answers = {node.reply for node in workflow.nodes.values()} & {"triage", "assess"}
    return bool(workflow.builders), bool(workflow.of_phase("integrate")), set(answers)


def _laid_over(lower: Any, upper: Any, depth: int) -> Any:
    """Key by key, down to a node's keys. A null removes what it names."""
    if not (depth and isinstance(lower, dict) and isinstance(upper, dict)):
        return upper
    both = lower | {key: _laid_over(lower.get(key), value, depth - 1) for key, value in upper.items()}
    return {key: value for key, value in both.items() if value is not None}


def _prompts_in(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in folder.glob("*.md")}


def prompt_in(file: Path) -> str:
    if not (prompt := _FRONT_MATTER.sub("", read_text(file).replace("\r\n", "\n")).strip()):
        raise UserError(f"{file} holds no prompt", "Write the role's instructions in it, or delete it.")
    return prompt
