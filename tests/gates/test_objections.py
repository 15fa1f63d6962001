"""The host's own gate rules, on a real repository."""

from tfdflow.gates.objections import WorkToGate, objections_to
from tfdflow.model import events
from tfdflow.model.config import Config
from tfdflow.model.jobs import HeldBack
from tfdflow.model.state import TaskState
from tfdflow.project.library import Library
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone


def work_that_writes(shop, files):
    """A task that has committed these files on top of the workshop's first commit."""
    head, clone = shop.commit(files), Clone.of(Checkout(shop.repo))
    clone.fetch(shop.repo, head)
    state = TaskState(events.Task(id="t", title="", workflow="solo"), Library(None).workflow("solo"))
    state.apply(events.HeadMoved(base=shop.first, head=head))
    return WorkToGate(state, Config(), clone)


def test_a_rule_can_read_what_the_task_changed_and_sound_work_meets_no_objection(workshop, enter):
    enter(shop := workshop(files={"old.py": ""}))
    work = work_that_writes(shop, {"old.py": "x = 1\n", "new.py": ""})
    assert (work.changes, work.read("old.py"), work.read("none.py")) == (
        {"old.py": "M", "new.py": "A"},
        b"x = 1\n",
        None,
    )
    assert (work.read_before("old.py"), work.read_before("new.py")) == (b"", None)
    assert objections_to(work) == []


def test_what_could_not_be_committed_is_objected_to_once(workshop, enter):
    enter(shop := workshop())
    work = work_that_writes(shop, {"new.py": ""})
    work.state.not_committed = ["a file is too large", "a file is too large"]
    work.state.held_back = [HeldBack(commit="", paths=("key.py",), why="key.py holds a secret")]
    assert objections_to(work) == ["a file is too large", "key.py holds a secret"]
