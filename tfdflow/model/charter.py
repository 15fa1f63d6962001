"""What a run freezes at launch."""

from tfdflow.model.base import Data
from tfdflow.model.config import Config
from tfdflow.model.workflow import Workflow


class Charter(Data):
    config: Config
    """With the base, the roles and the limits resolved."""
    workflow: str
    """For the run's ordinary tasks."""
    workflows: dict[str, Workflow]
    roles: dict[str, str]
    """Each role's prompt."""
    contract: str = ""
    """The engineering contract, if a workflow asks for it."""
    guides: tuple[str, ...] = ()
    """Files that every agent is pointed to."""
    config_path: str | None = None
    """The config file's path in the repository, if it is there under another name."""
    config_source: tuple[str, str] | None = None
    """The path of the file that the config came from, and the SHA-256 of what it held."""
    uses_roadmap: bool = True
    takes_new_tasks: bool = False
    """Whether it was asked for the whole roadmap, and so also builds what is added on the way."""
    left_out: tuple[str, ...] = ()
    """Open tasks that an unfinished run had."""

    @property
    def base(self) -> str:
        assert self.config.base
        return self.config.base

    @property
    def scope(self) -> str:
        """What task ids are unique in."""
        return f"{self.base}:{self.config.roadmap}"

    @property
    def lands(self) -> bool:
        return bool(self.workflows[self.workflow].of_phase("integrate"))
