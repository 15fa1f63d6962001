"""What a run freezes at launch."""

from tfdflow.model.base import Data
from tfdflow.model.config import Config
from tfdflow.model.workflow import Workflow


class RunSettings(Data):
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
    project: str = ""
    """The folder of the project's settings, if it is a package of a monorepo."""
    base_is_given: bool = False
    """On the command line, so that a corrected config does not change it."""
    config_path: str | None = None
    """The config file's path in the repository, if it is there."""
    settings_paths: tuple[str, ...] = ()
    """The files and folders of the repository from which the workflows and prompts came."""
    config_source: tuple[str, str] | None = None
    """The path of the file that the config came from, and the SHA-256 of what it held."""
    uses_roadmap: bool = True
    takes_new_tasks: bool = False
    """Whether it was asked for the whole roadmap, and so also builds what is added on the way."""
    left_out: tuple[str, ...] = ()
    """Open tasks that an unfinished run had, or whose work waited on another branch."""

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

    @property
    def forge_merges(self) -> bool:
        """Work reaches the base through pull requests, so the host never moves the base itself."""
        return self.config.land == "pr"
