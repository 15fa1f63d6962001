"""A workshop's repository, config and sidecar as text, which can be unpacked in any folder.

A snapshot has three files. `journal.sql` is a dump of the database, `objects.json` has the git objects of both
repositories, uncompressed, and `files.json` has every other file. `PLACEHOLDER` stands for the workshop's folder.
"""

import hashlib
import json
import os
import re
import sqlite3
import subprocess
import zlib
from contextlib import closing

PLACEHOLDER = "@WORKSHOP@"
KEPT = ("tfdflow.toml", "target", "target.workshop")
GIT_FOLDERS = ("target/.git", "target.workshop/clone.git")
JOURNAL = "target.workshop/journal.sqlite"
NOT_AS_FILES = re.compile(rf"{JOURNAL}.*|.*\.git/objects/.*|target/\.git/hooks/.*")


def pack(shop, snapshot):
    files = {}
    for kept in KEPT:
        for path in sorted([shop.folder / kept, *(shop.folder / kept).rglob("*")]):
            name = str(path.relative_to(shop.folder))
            if not NOT_AS_FILES.fullmatch(name):
                files[name] = _entry(shop, path)
    objects = {folder: _objects(shop, shop.folder / folder) for folder in GIT_FOLDERS}
    texts = {"files.json": _as_json(files), "objects.json": _as_json(objects), "journal.sql": _dump(shop)}
    assert str(shop.folder) not in texts["objects.json"], "an object cannot be edited without changing its id"
    snapshot.mkdir(exist_ok=True)
    for name, text in texts.items():
        (snapshot / name).write_text(text.replace(str(shop.folder), PLACEHOLDER))


def _as_json(value):
    return json.dumps(value, indent=1) + "\n"


def _entry(shop, path):
    if path.is_symlink():
        return {"link": str(path.readlink())}
    if path.is_dir():
        return "folder"
    if path.is_fifo():
        return "pipe"
    if path.name == "index":
        return {"index": shop.git("--git-dir", path.parent, "ls-files", "--stage").splitlines()}
    if path.name == "reserve":  # random bytes that only hold disk space
        return {"size": path.stat().st_size}
    return {"text": path.read_text()}


def _objects(shop, git_folder):
    git, found = ("--git-dir", git_folder, "cat-file"), {}
    for line in shop.git(*git, "--batch-all-objects", "--batch-check").splitlines():
        name, kind, _ = line.split()
        found[name] = {kind: subprocess.check_output(["git", *git, "-p", name], env=shop.env).decode()}
    return found


def _dump(shop):
    with closing(sqlite3.connect(shop.folder / JOURNAL)) as sql:
        (version,) = sql.execute("PRAGMA user_version").fetchone()
        return "\n".join(["PRAGMA journal_mode = WAL;", *sql.iterdump(), f"PRAGMA user_version = {version};\n"])


def unpack(snapshot, shop):
    def read(name):
        return (snapshot / name).read_text().replace(PLACEHOLDER, str(shop.folder))

    indexes = {}
    for name, entry in json.loads(read("files.json")).items():
        path = shop.folder / name
        match entry:
            case "folder":
                path.mkdir()
            case "pipe":
                os.mkfifo(path)
            case {"link": target}:
                path.symlink_to(target)
            case {"text": text}:
                path.write_text(text)
            case {"size": size}:
                path.write_bytes(bytes(size))
            case {"index": lines}:
                indexes[path.parent] = lines
    for folder, objects in json.loads(read("objects.json")).items():
        for name, entry in objects.items():
            [(kind, text)] = entry.items()
            _write_object(shop.folder / folder, name, kind, text)
    for git_folder, lines in indexes.items():
        _write_index(shop, git_folder, lines)
    with closing(sqlite3.connect(shop.folder / JOURNAL)) as sql:
        sql.executescript(read("journal.sql"))


def _write_object(git_folder, name, kind, text):
    body = text.encode()
    if kind == "tree":
        entries = re.findall(r"0?(\d+) \w+ (\w+)\t(.*)\n", text)
        body = b"".join(f"{mode} {path}\0".encode() + bytes.fromhex(child) for mode, child, path in entries)
    stored = f"{kind} {len(body)}\0".encode() + body
    assert hashlib.sha1(stored).hexdigest() == name
    (folder := git_folder / "objects" / name[:2]).mkdir(parents=True, exist_ok=True)
    (folder / name[2:]).write_bytes(zlib.compress(stored))


def _write_index(shop, git_folder, lines):
    """An index holds inode numbers and times, so only its entries are stored."""
    pointer = git_folder / "gitdir"
    worktree = pointer.read_text().strip().removesuffix(".git") if pointer.exists() else git_folder.parent
    entries = "".join(f"{line}\n" for line in lines).encode()
    subprocess.run(["git", "update-index", "--index-info"], input=entries, cwd=worktree, env=shop.env, check=True)
    shop.git("update-index", "-q", "--refresh", at=worktree)
