import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys

import pytest

from tests.wiki import support as s
from tests.wiki.support import MEMO, NOTES, TEAM, page
from tfdflow.model.errors import UserError
from tfdflow.wiki import store
from tfdflow.wiki.lint import lint

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__])


def apply_and_die(root, offered, step):
    """Kill this process at its `step`th change to the disk."""
    steps = itertools.count()

    def watch(event, arguments):
        changes_disk = event in ("os.rename", "os.remove") or (event == "open" and arguments[1] == "x")
        if changes_disk and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    s.apply(root, offered)


def test_a_kill_at_any_step_leaves_the_old_wiki_or_the_new(root, tmp_path):
    offered = s.proposal(root, sources=[MEMO], pages=[page("ports", MEMO)], remove=["api"])
    s.apply(finished := shutil.copytree(root, tmp_path / "finished"), offered)
    states, seen = [store.read(project, TEAM).files for project in (root, finished)], set()
    for step in itertools.count():
        project = shutil.copytree(root / ".tfd", tmp_path / str(step) / ".tfd").parent
        writer = processes.Process(target=apply_and_die, args=(project, offered, step))
        writer.start()
        writer.join()
        if writer.exitcode == 0:
            break
        assert writer.exitcode == -signal.SIGKILL
        seen.add(states.index(store.read(project, TEAM).files))
        assert s.broken(project) <= {(f"../{store.PENDING}", "structure")}
        s.apply(project, offered)
        assert (store.read(project, TEAM).files, s.broken(project)) == (states[1], set())
        assert not list(project.rglob(".draft"))
    assert seen == {0, 1}


def race(root, offered, start):
    start.wait()
    for _ in range(3):
        s.record_query(root)
    try:
        s.apply(root, offered)
    except UserError as error:
        sys.exit(2 if "has changed since" in error.cause else 1)


def test_concurrent_writers_lose_no_record_and_one_proposal_wins(root):
    start = processes.Barrier(4)
    offers = [s.proposal(root, pages=[page(f"page-{n}", NOTES)]) for n in range(4)]
    writers = [processes.Process(target=race, args=(root, offered, start)) for offered in offers]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert sorted(writer.exitcode for writer in writers) == [0, 2, 2, 2]
    report = lint(store.read(root, TEAM))
    assert (report.findings, report.pages, report.entries) == ([], 2, 2 + 12 + 1)


@pytest.mark.parametrize("link", ["", TEAM, f"{TEAM}/wiki", f"{TEAM}/wiki/raw", f"{TEAM}/wiki/log.md"])
def test_nothing_is_written_through_a_link(root, tmp_path, link):
    offered = s.proposal(root, sources=[MEMO])
    (outside := tmp_path / "outside").mkdir()
    (root / ".tfd" / link).symlink_to((root / ".tfd" / link).rename(outside / ".tfd"))
    before = {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")}
    with pytest.raises(UserError, match="is a link"):
        s.apply(root, offered)
    assert {path: path.is_file() and path.read_bytes() for path in outside.rglob("*")} == before


@pytest.mark.parametrize("team", ["..", f"../.tfd/{TEAM}", "/tmp", ""])
def test_a_team_id_cannot_be_a_path(root, team):
    with pytest.raises(UserError, match="is not an id"):
        store.read(root, team)


def test_a_pending_change_cannot_leave_the_wiki(root):
    (root / ".tfd" / TEAM / store.PENDING).write_text(json.dumps({"../team.yaml": None}))
    with pytest.raises(UserError, match="no part of a wiki"):
        s.record_query(root)
    assert (root / ".tfd" / TEAM / "team.yaml").exists()
