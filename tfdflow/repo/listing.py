"""The files of a checkout or a worktree, as they stand on disk."""

from pathlib import Path

from tfdflow.repo.git import Git


def files_in(root: Path) -> list[str]:
    """Every file that git tracks or would offer to add."""
    listed = Git(root).fields("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted({path for path in listed if (root / path).is_file()})
