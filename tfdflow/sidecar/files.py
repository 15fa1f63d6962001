"""Small file operations that must be right after a crash."""

import os
from pathlib import Path
lazy import shutil

from tfdflow.model.errors import UserError
from tfdflow.model.text import decode

_PACKAGE = Path(__file__).parents[1]


def bundled(folder: str) -> Path:
    """`workflows` or `sidecar_templates`: inside the package in a wheel, beside it in a checkout."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def read_text(path: Path, max_bytes: int = 1_000_000) -> str:
    """Read a file that a person saved."""
    try:
        with path.open("rb") as file:
            return decode(file.read(max_bytes + 1), str(path), max_bytes)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}", "Check the path.") from None


def write_atomically(path: Path, text: str, *, sync: bool = False) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        if sync:
            file.flush()
            os.fsync(file.fileno())
    draft.replace(path)


def tail(path: Path, size: int) -> str:
    """The last `size` bytes of a file that may be huge or missing."""
    try:
        with path.open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read(size).decode(errors="replace")
    except FileNotFoundError:
        return ""


def remove_tree(path: Path) -> None:
    """Remove a file or a folder, even where a tool made its folders read-only, as Go does with its module cache."""
    if path.is_symlink() or path.is_file():
        path.unlink()
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
