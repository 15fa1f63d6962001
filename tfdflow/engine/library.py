"""Finding workflows and role prompts: the project's own first, then the built-in ones."""

import re
from pathlib import Path

from tfdflow.model.config import PROJECT_FOLDER
from tfdflow.model.documents import did_you_mean, from_yaml, yaml_line
from tfdflow.model.errors import UserError
from tfdflow.model.workflow import OPERATOR, Workflow
from tfdflow.sidecar.files import bundled, read_text

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)


class Library:
    def __init__(self, repo: Path | None) -> None:
        built_in = bundled("workflows")
        self._workflow_folders = [*([repo / PROJECT_FOLDER / "workflows"] if repo else []), built_in]
        projects = [repo / PROJECT_FOLDER / "roles", repo / ".claude/agents"] if repo else []
        self._role_folders = [*projects, built_in / "roles"]
        self.roles: dict[str, str] = {}
        """The prompts of the workflows loaded so far."""

    def workflow_files(self) -> dict[str, Path]:
        files = (file for folder in reversed(self._workflow_folders) for file in folder.glob("*.y*ml"))
        return dict(sorted({file.stem: file for file in files}.items()))

    def role_files(self, beside: Path | None = None) -> dict[str, Path]:
        folders = [
            *([beside / "roles"] if beside and beside not in self._workflow_folders else []),
            *self._role_folders,
        ]
        return {file.stem: file for folder in reversed(folders) for file in folder.glob("*.md")}

    def workflow(self, name: str) -> Workflow:
        """By name, or by the path of its file."""
        known = self.workflow_files()
        file = known.get(name) or Path(name)
        if not file.is_file():
            advice = did_you_mean(name, list(known))
            raise UserError(f"there is no workflow '{name}'{advice}", "See them with `tfdflow workflow list`.")
        text = read_text(file)
        workflow = from_yaml(Workflow, text, str(file))
        roles = self.role_files(file.parent)
        for node_name, node in workflow.nodes.items():
            if node.role in roles:
                self.roles.setdefault(node.role, prompt_in(roles[node.role]))
            elif node.role and node.role != OPERATOR:
                place = f"{file}:{yaml_line(text, ('nodes', node_name, 'role'))}"
                cause = f"{place}: unknown role '{node.role}'{did_you_mean(node.role, list(roles))}"
                raise UserError(cause, f"Write its prompt in {PROJECT_FOLDER}/roles/{node.role}.md.")
        return workflow


def prompt_in(file: Path) -> str:
    return _FRONT_MATTER.sub("", read_text(file).replace("\r\n", "\n")).strip()
