"""Where everything is in `<repo>.workshop/`."""

from dataclasses import dataclass
from pathlib import Path

from tfdflow.model.errors import UserError
from tfdflow.model.paths import CONFIG_FILE


def repository_root(path: Path) -> Path:
    """The top of the checkout that holds `path`. It asks no git, so that reports start fast."""
    path = path.expanduser().resolve()
    fix = "Give the path of your project's checkout, or run `git init` there."
    if not path.is_dir():
        raise UserError(f"{path} is not a folder", fix)
    for folder in (path, *path.parents):
        if (folder / ".git").exists():
            return Sidecar(folder.parent.parent).repo if _is_opened(folder) else folder
    raise UserError(f"{path} is not in a git checkout", fix)


def project_folder(path: Path) -> Path:
    """The nearest folder at or above `path` that has a tfdflow.toml, as a package of a monorepo may. Else the root."""
    root = repository_root(path)
    path = path.expanduser().resolve()
    within = [folder for folder in (path, *path.parents) if folder.is_relative_to(root)]
    return next((folder for folder in within if (folder / CONFIG_FILE).is_file()), root)


def package_of(path: Path) -> str:
    """The project's folder from the repository's root, which itself is the empty string."""
    return "/".join(project_folder(path).relative_to(repository_root(path)).parts)


def _is_opened(folder: Path) -> bool:
    """Whether this is a worktree from `tfdflow open`. A command given there is meant for the target repository."""
    sidecar = Sidecar(folder.parent.parent)
    return sidecar.root.suffix == ".workshop" and folder.parent == sidecar.opened


@dataclass(frozen=True)
class Sidecar:
    root: Path

    @classmethod
    def beside(cls, repo: Path) -> Sidecar:
        root = repository_root(repo)
        return cls(root.with_name(f"{root.name}.workshop"))

    def create(self) -> None:
        self.root.mkdir(mode=0o700, exist_ok=True)
        for folder in ("locks", "runs", "worktrees"):
            (self.root / folder).mkdir(exist_ok=True)
        # Beside a submodule or a nested checkout, the sidecar lies inside another repository.
        if not (ignore := self.root / ".gitignore").exists():
            ignore.write_text("*\n")

    @property
    def repo(self) -> Path:
        return self.root.with_name(self.root.name.removesuffix(".workshop"))

    @property
    def database(self) -> Path:
        return self.root / "journal.sqlite"

    @property
    def clone(self) -> Path:
        return self.root / "clone.git"

    @property
    def worktrees(self) -> Path:
        return self.root / "worktrees"

    @property
    def opened(self) -> Path:
        """The operator's worktrees."""
        return self.root / "open"

    @property
    def rescued(self) -> Path:
        """Patches of edits that cannot land."""
        return self.root / "rescued"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    def lock(self, name: str) -> Path:
        """The lock "host" guards landing, and "git" the clone's shared state. A coordinator holds its run's id."""
        return self.root / "locks" / name

    def run(self, run: str) -> Path:
        return self.root / "runs" / run

    def notes(self, run: str) -> Path:
        return self.run(run) / "operator-notes.md"

    def job(self, job: str) -> Path:
        run, name = job.split("/", 1)
        return self.run(run) / "jobs" / name
