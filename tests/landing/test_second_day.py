"""The branch on the second day, in the cases that a random week would seldom reach."""

import re
import shutil
import subprocess

import pytest

from tests.workshop import SOLO, roadmap, wide
from tfdflow.engine.site import Site
from tfdflow.model.changes import Change
from tfdflow.model.errors import UserError
from tfdflow.project.run_settings import resolved_config
from tfdflow.repo.checkout import Checkout
from tfdflow.repo.clone import Clone

LINES = "".join(f"line {number}\n" for number in range(20))


class Days:
    """Launches and landings on the real target, without the agents and gates of a whole run."""

    def __init__(self, shop):
        self.shop = shop

    def launch(self):
        checkout = Checkout(self.shop.repo)
        config = resolved_config(checkout, self.shop.config_file)
        self.site = Site(checkout, Clone.of(checkout), config, uses_roadmap=True, new_run=True)
        assert self.site.target.advance(self.site.tip.commit)
        return "\n".join(self.site.target.remarks)

    def land(self, task, files):
        """A task that is not on the roadmap is a goal."""
        site, tip = self.site, self.site.tip
        head = site.clone.write(tip.commit, tip.tree, {path: text.encode() for path, text in files.items()}, "Work")
        tick = (lambda tasks: tasks.ticked(task)) if task in tip.backlog.tasks else None
        change = Change(task, tip.commit, head, f"Build {task}\n\nTfdflow-Task: {task}\n", edit=tick)
        site.tip = site.stacker.candidate(change, tip)
        assert site.target.advance(site.tip.commit)

    def user(self, line):
        subprocess.run(["sh", "-ec", line], cwd=self.shop.repo, env=self.shop.env, check=True)

    def waiting(self):
        return self.shop.git("log", "--reverse", "--no-merges", "--format=%s", "main..tfdflow/main").splitlines()


@pytest.fixture
def days(workshop, enter):
    shop = workshop(wide(3), files={"long": LINES})
    enter(shop)
    days = Days(shop)
    days.launch()
    return days


def test_squashed_goals_that_share_lines_stay_reverted_although_the_file_had_other_edits(days):
    days.land("one", {"long": LINES.replace("line 1\n", "first\n")})
    days.land("two", {"long": LINES.replace("line 1\n", "second\n")})
    days.user("echo mine >> long; git commit -qam Mine; git merge --squash tfdflow/main; git commit -qm Both")
    days.user("git revert --no-edit HEAD")
    assert "main has taken one, two" in days.launch()
    assert days.shop.git("rev-parse", "tfdflow/main") == days.shop.git("rev-parse", "main")


def test_a_squash_that_leaves_a_file_out_is_named_and_the_file_stays_out(days):
    days.land("1.1.1", {"a": "a", "scratch": "b"})
    days.user("git merge --squash tfdflow/main; git rm -qf scratch; echo edited > a; git commit -qam Day")
    assert "took 1.1.1 without its changes to scratch" in days.launch()
    assert (days.waiting(), "scratch" in days.shop.files()) == ([], False)


@pytest.mark.parametrize(
    ("deed", "files_that_wait"),
    [
        ("git checkout tfdflow/main -- a", ["b", "docs/roadmap.md"]),
        ("git checkout tfdflow/main -- a b; echo edited > a", ["docs/roadmap.md"]),
        ("git checkout tfdflow/main -- docs", ["a", "b"]),
    ],
)
def test_taking_a_file_or_ticking_by_hand_loses_nothing_else(days, deed, files_that_wait):
    days.land("1.1.1", {"a": "a", "b": "b"})
    days.user(deed.replace(";", "; git commit -qm Take;") + "; git commit -qam Part")
    days.launch()
    assert days.shop.git("diff", "--name-only", "main", "tfdflow/main").split() == files_that_wait


def test_a_commit_of_the_base_that_is_purged_leaves_the_branch_and_its_history(days):
    days.user("echo password > secret; git add -A; git commit -qm Oops; git push -q")
    days.launch()
    days.land("1.1.1", {"a": "a"})
    days.user("git reset -q --hard HEAD~")
    for then in ("true", "git push -qf; git reflog expire --expire=now --all"):
        days.user(then)
        days.launch()
        assert (days.waiting(), days.shop.git("log", "tfdflow/main", "--", "secret")) == (["Build 1.1.1"], "")


def test_what_a_teammate_purged_from_the_remote_is_not_built_on(days):
    days.user("echo password > secret; git add -A; git commit -qm Oops; git push -q")
    days.launch()
    days.land("1.1.1", {"a": "a"})
    days.user(
        "touch mine; git add -A; git commit -qm Mine; git clone -q ../origin.git ../other; cd ../other;"
        "git rm -q secret; touch theirs; git add -A; git commit -q --amend -m Clean; git push -qf"
    )
    assert "that origin/main has dropped" in days.launch()
    assert days.shop.files() == {"docs/roadmap.md", "long", "a", "mine", "theirs"}


def test_what_the_remote_has_dropped_leaves_the_branch_even_when_the_sidecar_is_gone(days):
    days.user("git clone -q ../origin.git ../other")
    days.user("cd ../other; touch secret; git add -A; git commit -qm Oops; git push -q")
    days.launch()
    days.land("1.1.1", {"a": "a"})
    days.user("git fetch -q; git push -qf")
    shutil.rmtree(days.shop.sidecar)
    days.launch()
    assert days.waiting() == ["Build 1.1.1"]


def test_a_conflict_that_the_user_settled_on_the_branch_stays_settled_and_brings_nothing_back(days):
    days.land("1.1.1", {"reverted": "a"})
    days.user("git merge --squash tfdflow/main; git commit -qm Day; git revert --no-edit HEAD")
    days.land("1.1.3", {"long": LINES.replace("line 1\n", "theirs\n")})
    days.user("sed -i 's/line 1$/mine/' long; git commit -qam Mine")
    with pytest.raises(UserError, match=r"conflicts with main in long, which 1\.1\.3 changes") as conflict:
        days.launch()
    days.user(re.search("Run `(.*?)`", conflict.value.fix)[1] + " || true")
    days.shop.commit({"long": LINES.replace("line 1\n", "both\n")}, "Settle")
    days.user("git switch -q main")
    for deed in ("true", "echo more >> long; git commit -qam More"):
        days.user(deed)
        days.launch()
        assert ("both" in days.shop.show("long"), "reverted" in days.shop.files()) == (True, False)
        assert re.findall(r"\[x\] (\S+)", days.shop.show("docs/roadmap.md")) == ["1.1.3."]
    assert days.shop.show("long").endswith("more")


def test_work_that_lands_beside_the_users_edits_to_the_checked_out_branch_outlives_the_sidecar(days):
    days.land("1.1.1", {"a": "a"})
    days.user("git switch -q tfdflow/main")
    days.land("1.1.2", {"b": "b"})
    days.user("echo polished > a; git commit -qa --amend --no-edit --author 'Tester <tester@example.invalid>'")
    days.launch()
    days.land("1.1.3", {"c": "c"})
    days.user("git switch -q main")
    days.launch()
    shutil.rmtree(days.shop.sidecar)
    days.launch()
    assert (days.waiting(), days.shop.show("a")) == (["Build 1.1.1", "Build 1.1.2", "Build 1.1.3"], "polished")
    assert days.shop.git("for-each-ref", "refs/tfdflow") == ""


def test_a_replayed_commit_keeps_its_author_and_its_tick_follows_its_task(days):
    days.land("1.1.1", {"a": "a"})
    author = days.shop.at_target("log", "-1", "--format=%an %ae %at", "{}")
    days.shop.commit({"docs/roadmap.md": "- [ ] 1.1.1. Encrypt.\n- [ ] 1.1.2. Build part 1.1.1.\n"})
    days.user("git config user.name 'Someone Else'")
    days.launch()
    assert days.shop.show("docs/roadmap.md") == "- [ ] 1.1.1. Encrypt.\n- [x] 1.1.2. Build part 1.1.1."
    assert (days.shop.landed(), days.shop.at_target("log", "-1", "--format=%an %ae %at", "{}")) == (["1.1.2"], author)


def test_the_base_is_the_branch_in_hand_and_a_switch_pays_for_nothing_twice(workshop):
    shop = workshop({"1.1.1": [], "1.1.2": ["1.1.1"], "1.1.3": []})
    shop.workflow(SOLO)
    shop.run("--task", "1.1.1")
    shop.git("switch", "-qc", "feature")
    shop.commit({"unpushed": ""})
    assert "tfdflow/main already has work for 1.1.1" in shop.run(status=1)
    assert [call["task"] for call in shop.calls(kind="agent")] == ["1.1.1", "1.1.3"]
    assert "unpushed" in shop.git("ls-tree", "tfdflow/feature")

    shop.git("switch", "-q", "tfdflow/main")
    assert "the local branch tfdflow/main;" in shop.run("--dry-run")
    shop.git("switch", "-q", "feature")
    assert "feature has 1 commit that the run will not see" in shop.run("--base", "main", "--task", "1.1.2")
    assert shop.landed() == ["1.1.1", "1.1.2"]


def test_a_launch_with_nothing_to_build_still_rebuilds_the_branch_and_gates_it(workshop):
    shop = workshop(files={"docs/roadmap.md": roadmap(wide(1)).replace("[ ]", "[x]")}, remote=False)
    shop.workflow(SOLO)
    shop.run("--goal", "One")
    shop.git("merge", "--squash", "tfdflow/main")
    shop.git("commit", "-qm", "Day 1")
    shop.git("revert", "--no-edit", "HEAD")
    shop.commit({"mine": ""})  # or the tree would be the first day's base, which has passed already
    assert "Nothing to do" in shop.run()
    assert shop.files() == {"docs/roadmap.md", "mine"}
    assert "merge" not in shop.ask("result")["commands"]
    shop.assert_only_gated_trees_landed()


@pytest.mark.parametrize("others", [(), ("fork", "origin")])
def test_a_push_goes_to_the_bases_own_remote_whatever_it_is_called(workshop, others):
    shop = workshop(land="push")
    shop.workflow(SOLO)
    shop.git("remote", "rename", "origin", "upstream")
    for name in others:
        shop.git("remote", "add", name, shop.folder / "nowhere")
    assert "upstream/main" in shop.run()
    assert shop.landed() == ["1.1.1"]
