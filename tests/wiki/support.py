"""A project with the example team, and short ways to change its wiki."""

import os
import shutil
import subprocess

from tests import commands
from tfdflow.sidecar.files import bundled
from tfdflow.teams.models import now
from tfdflow.wiki import changes, records, store
from tfdflow.wiki.lint import lint
from tfdflow.wiki.models import ActivityRecord, Actor, Page, QueryRecord, Source, WikiProposal

TEAM = "product"
USER = Actor(type="user", id="user")
NOTES = Source(name="notes.txt", text="The café's API listens on port 8080.\nIt speaks JSON.\n")
MEMO = Source(name="memo.txt", text="The API listens on port 9090.\n")
TOKEN = "ghp_" + "a1" * 18


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    env = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    return subprocess.run(["git", *identity, *arguments], cwd=root, env=env, check=True, capture_output=True).stdout


def commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-m", "Save")


def cli(root, *arguments, stdin=""):
    env = os.environ | {"HOME": str(root.parent), "XDG_CONFIG_HOME": str(root.parent)}
    return commands.run(*arguments, cwd=root, env=env, stdin=stdin)


def add_team(root):
    shutil.copytree(bundled("sidecar_templates") / "teams", root, dirs_exist_ok=True)
    return root


def start_wiki(root):
    apply(root, changes.propose_init(store.read(root, TEAM), USER, now()))


def cite(source):
    return f"[{source.name}](../{source.path})"


def page(name="api", *sources, text="The API listens on a port.", **fields):
    body = " ".join([text, *map(cite, sources)])
    return Page(**{"name": name, "title": name.title(), "summary": f"About {name}", "body": body} | fields)


def proposal(root, kind="ingest", **fields):
    standing = {"team": TEAM, "actor": USER, "at": now(), "baseline": store.read(root, TEAM).baseline()}
    return WikiProposal(**standing | {"kind": kind, "summary": "A change"} | fields)


def apply(root, offered):
    return changes.apply(root, TEAM, offered, offered.digest)


def change(root, kind="ingest", **fields):
    return apply(root, proposal(root, kind, **fields))


def record_query(root, **fields):
    with store.writing(root, TEAM) as wiki:
        return records.record_query(wiki, QueryRecord(**{"actor": USER, "question": "Q?", "answer": "A."} | fields))


def activity(**fields):
    defaults = {"actor": USER, "at": "2030-01-01T00:00:00Z", "event": "handoff", "work_id": "w1", "summary": "Done"}
    return ActivityRecord(**defaults | fields)


def record_activity(root, **fields):
    with store.writing(root, TEAM) as wiki:
        return records.record_activity(wiki, activity(**fields))


def file(root, path):
    return root / ".tfd" / TEAM / "wiki" / path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def snapshot(root):
    return {path: path.read_bytes() for path in (root / ".tfd").rglob("*") if path.is_file()}


def broken(root, team=TEAM):
    return {(finding.path, finding.rule) for finding in lint(store.read(root, team)).findings}
