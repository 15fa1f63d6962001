"""A seeded week: each night a whole run, and each day a user who does with its work what people do.

The expected branch is worked out from the user's deeds alone. `WEEKS=100 make test-sweeps` plays more of them.
"""

import itertools
import os
import random
import re
import shutil

import pytest

from tests.workshop import SOLO

ROADMAP = "docs/roadmap.md"
WORDS = ("oak", "elm", "ash", "fir", "yew", "box", "bay", "fig")


class Week:
    def __init__(self, shop, seed):
        self.shop, self.chance, self.deeds = shop, random.Random(seed), []
        self.git, self.numbers = shop.git, itertools.count()
        titles = ["-".join(words) for words in itertools.permutations(WORDS, 3)]
        self.titles = iter(self.chance.sample(titles, len(titles)))
        self.waiting = {}
        """Each file on the branch that the user has not taken, oldest first, with its task's title if it has one."""
        self.teammates = set()
        self.is_rewritten = False
        self.git("clone", "-q", shop.origin, shop.folder / "teammate")
        self.write_roadmap([])

    # The roadmap, as a list of [box, title]

    def roadmap(self, at="main"):
        return [list(row) for row in re.findall(r"(?m)^- \[(.)\] [\d.]+ (.*)$", self.git("show", f"{at}:{ROADMAP}"))]

    def write_roadmap(self, rows):
        lines = [f"- [{box}] 1.1.{number}. {title}\n" for number, (box, title) in enumerate(rows, 1)]
        self.shop.commit({ROADMAP: "".join([f"# Edition {next(self.numbers)}\n\n", *lines])}, "Edit the roadmap")

    def files(self, at):
        rows = (line.split("\t") for line in self.git("ls-tree", "-r", at).splitlines())
        return {path: facts for facts, path in rows if path != ROADMAP}

    # The night

    def night(self):
        shop = self.shop
        stays_on_the_branch = self.git("branch", "--list", "tfdflow/main") and self.chance.random() < 0.2
        if stays_on_the_branch:
            self.deeds.append("leave the branch checked out")
            self.git("switch", "-q", "tfdflow/main")
        open_tasks = {title for box, title in self.roadmap() if box == " " and "~~" not in title}
        to_build, before = open_tasks - set(self.waiting.values()), len(shop.calls(kind="agent"))
        shop.run()
        if self.chance.random() < 0.3:
            self.deeds.append("run a goal")
            shop.run("--goal", f"Goal {next(self.numbers)}")
        titles = {}
        for call in shop.calls(kind="agent")[before:]:
            found = re.search(r'name="task">\n- \[ \] [\d.]+ (.*)', call["prompt"])
            titles[f"work/{call['pid']}"] = found and found[1]
        assert sorted(filter(None, titles.values())) == sorted(to_build), "a task was built twice, or not at all"
        self.waiting |= titles
        self.check(self.git("for-each-ref", "--format=%(refname)", "refs/tfdflow/waiting/") or "tfdflow/main")
        if stays_on_the_branch:
            self.git("switch", "-q", "main")
            shop.run()
            self.check("tfdflow/main")

    def check(self, tip):
        there, on_main = self.files(tip), self.files("main")
        assert set(there) == {*on_main, *self.teammates, *self.waiting}, "work was lost or brought back"
        assert on_main.items() <= there.items(), "the user's own edit was undone"
        landed = set(self.waiting.values())
        expected = [["x" if title in landed else box, title] for box, title in self.roadmap()]
        assert self.roadmap(tip) == expected, "the ticks are wrong"

    # The day

    def do(self, *choices):
        deed = self.chance.choice(choices)
        self.deeds.append(deed.__name__)
        deed()

    def day(self):
        self.do(self.rest, self.rest, self.commit_own_work, self.commit_on_the_branch)
        before = self.git("rev-parse", "main")
        self.do(self.rest, self.merge, self.squash, self.squash_in_own_words, self.rebase, self.cherry_pick)
        if taken := [path for path in self.waiting if path in self.files("main")]:
            self.waiting = {path: title for path, title in self.waiting.items() if path not in taken}
            self.taken, self.before, self.taker = taken, before, self.git("rev-parse", "main")
            self.do(self.rest, self.push)
            self.do(self.rest, self.revert, self.amend_away, self.purge, self.polish)
        self.do(self.rest, self.reword, self.strike_out, self.shuffle)
        self.add_tasks()
        self.do(self.rest, self.push, self.push)
        self.do(self.rest, self.rest, self.teammate_pushes, self.delete_the_sidecar)

    def rest(self):
        pass

    def commit_own_work(self):
        self.shop.commit({f"mine/{next(self.numbers)}": "mine\n"})

    def commit_on_the_branch(self):
        self.git("switch", "-q", "tfdflow/main")
        self.shop.commit({(path := f"touch-up/{next(self.numbers)}"): f"{path}\n"}, "Touch up")
        self.git("switch", "-q", "main")
        self.waiting[path] = None

    def merge(self):
        self.git("merge", "-q", "--no-edit", self.chance.choice(["--ff", "--no-ff"]), "tfdflow/main")

    def squash(self, *message):
        self.git("merge", "-q", "--squash", "tfdflow/main")
        self.git("commit", "-q", "--allow-empty", *(message or ["--no-edit"]))

    def squash_in_own_words(self):
        self.squash("-m", "The night's work")

    def rebase(self):
        self.git("switch", "-q", "--detach", "tfdflow/main")
        self.git("rebase", "-q", "--force-rebase", "main")
        self.git("switch", "-qC", "main")

    def cherry_pick(self):
        """The oldest that waits."""
        log = self.git("log", "--reverse", "--format=%H", "main..tfdflow/main", "--", *self.waiting)
        self.git("cherry-pick", log.split()[0])

    def revert(self):
        is_merge = len(self.git("log", "-1", "--format=%P", self.taker).split()) > 1
        self.git("revert", "--no-edit", *(["-m1"] if is_merge else []), self.taker)

    def amend_away(self):
        self.git("rm", "-q", self.chance.choice(self.taken))
        self.git("commit", "-q", "--amend", "--no-edit", "--allow-empty")
        self.is_rewritten = True

    def purge(self):
        self.git("reset", "-q", "--hard", self.before)
        self.is_rewritten = True

    def polish(self):
        self.shop.commit({self.chance.choice(self.taken): f"polished {next(self.numbers)}\n"}, "Polish")

    def push(self):
        self.git("fetch", "-q")
        if self.is_rewritten:
            self.git("push", "-q", "--force")
            self.teammates, self.is_rewritten = set(), False
        else:
            self.git("merge", "-q", "--no-edit", "origin/main")
            self.git("push", "-q")
            self.teammates = set()

    def teammate_pushes(self):
        at = self.shop.folder / "teammate"
        self.git("fetch", "-q", at=at)
        self.git("reset", "-q", "--hard", "origin/main", at=at)
        self.shop.commit({(path := f"theirs/{next(self.numbers)}"): "theirs\n"}, at=at)
        self.git("push", "-q", at=at)
        self.teammates.add(path)

    def delete_the_sidecar(self):
        if not self.is_rewritten:
            shutil.rmtree(self.shop.sidecar)

    def edit_an_open_task(self, edit):
        rows = self.roadmap()
        if choices := [row for row in rows if row[0] == " " and "~~" not in row[1]]:
            row = self.chance.choice(choices)
            row[1] = edit(row[1])
            self.write_roadmap(rows)

    def reword(self):
        self.edit_an_open_task(lambda title: f"{title} Then {next(self.titles)}.")

    def strike_out(self):
        self.edit_an_open_task(lambda title: f"~~{title}~~")

    def shuffle(self):
        rows = self.roadmap()
        self.write_roadmap(self.chance.sample(rows, len(rows)))

    def add_tasks(self):
        rows = self.roadmap()
        for _ in range(self.chance.randint(1, 2)):
            rows.insert(self.chance.randint(0, len(rows)), [" ", f"Plant {next(self.titles)}."])
        self.write_roadmap(rows)


def weeks():
    """`make test` plays only the start of one."""
    return [(0, 3), *(pytest.param(seed, 7, marks=pytest.mark.sweep) for seed in range(int(os.getenv("WEEKS", 9))))]


@pytest.mark.parametrize(("seed", "days"), weeks())
def test_nothing_is_lost_brought_back_or_built_twice(workshop, seed, days):
    shop = workshop(gates=["true"])
    shop.workflow(SOLO)
    shop.on(phase="implement", write={}, shell="mkdir -p work; echo $PPID > work/$PPID")
    week = Week(shop, seed)
    week.add_tasks()
    week.push()
    try:
        for _ in range(days):
            week.night()
            week.deeds.append("\n")
            week.day()
        week.night()
    finally:
        print(*week.deeds, sep=", ")
