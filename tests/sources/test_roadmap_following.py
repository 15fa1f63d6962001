"""Which task of an edited roadmap is which."""

import random

import pytest

from tests.sources.test_roadmap import read
from tfdflow.model.names import Names
from tfdflow.sources.markdown.following import follow
from tfdflow.sources.markdown.source import MarkdownSource
from tfdflow.sources.source import mark_built

OLD = "- [ ] 1.1.1. Add a cache.\n  - Success: reads take 5 ms.\n- [ ] 1.1.2. Search by name. Requires 1.1.1.\n"


def fates(old, new):
    return {task: (now.id, bool(now.change)) for task, now in follow(read(old), read(new)).items()}


@pytest.mark.parametrize(
    ("new", "cache", "search"),
    [
        (OLD.replace("- [ ]", "* [x]").replace(" a ", " a\n  ").replace("\n", "\r\n"), "1.1.1", "1.1.2"),
        ("- [ ] 1.1.1. Encrypt.\n" + OLD.replace("1.1.2", "1.1.3").replace("1.1.1", "1.1.2"), "1.1.2", "1.1.3"),
        (OLD.replace("1.1.1", "@").replace("1.1.2", "1.1.1").replace("@", "1.1.2"), "1.1.2", "1.1.1"),
        (OLD.replace("1.1.", "4.2."), "4.2.1", "4.2.2"),
    ],
)
def test_a_task_that_only_moved_is_followed(new, cache, search):
    assert fates(OLD, new) == {"1.1.1": (cache, False), "1.1.2": (search, False)}


@pytest.mark.parametrize(
    ("old", "new", "now"),
    [
        ("5 ms", "1 ms", "1.1.1"),
        ("Add a cache.\n  - Success: reads take 5 ms.", "Encrypt passwords.", "1.1.1"),
        ("1.1.1. Add a cache", "1.1.1. Encrypt.\n- [ ] 1.1.9. Add a shared cache", "1.1.9"),
    ],
)
def test_a_reworded_task_is_followed_with_the_difference_and_never_ticked(old, new, now):
    edited = read(OLD.replace(old, new))
    followed = follow(read(OLD), edited)["1.1.1"]
    assert followed.id == now
    assert f"{new.splitlines()[-1]}" in followed.change
    with pytest.raises(ValueError, match="no longer says"):
        mark_built(MarkdownSource("roadmap.md"), read(OLD), "1.1.1", edited)


def test_a_version_number_that_changes_is_a_rewording():
    assert fates("- [ ] 1.1.1. Upgrade to 2.1.\n", "- [ ] 1.1.1. Upgrade to 2.2.\n") == {"1.1.1": ("1.1.1", True)}


def test_twins_are_told_apart_by_their_headings():
    def steps(*names):
        return "".join(f"## 1.{n}. {name}\n\n- [ ] 1.{n}.1. Write tests.\n\n" for n, name in enumerate(names, 1))

    assert fates(steps("Cache", "Search"), steps("Login", "Cache", "Search")) == {
        "1.1.1": ("1.2.1", False),
        "1.2.1": ("1.3.1", False),
    }


def test_a_plain_task_keeps_its_identity_when_its_first_sentence_changes():
    assert fates("- [ ] Fix the login form\n", "- [ ] Fix the admin login form\n") == {
        "fix-the-login-form": ("fix-the-admin-login-form", True)
    }


@pytest.mark.parametrize("seed", range(30))
def test_a_name_stays_with_its_task_through_any_edits(seed):
    chance, names, titles, serial = random.Random(seed), Names(), [], iter(range(1000))

    def roadmap(titles):
        return read("".join(f"- [ ] 1.1.{number}. {title}.\n" for number, title in enumerate(titles, 1)))

    known = {}
    for _ in range(8):
        old, edited = roadmap(titles), list(titles)
        if edited and chance.random() < 0.4:
            edited.remove(chance.choice(edited))
        else:
            edited += [f"Build thing{next(serial)}" for _ in range(2)]
        titles = chance.sample(edited, len(edited))
        new = roadmap(titles)
        names = names.after(old.tasks, follow(old, new), new.tasks)
        for task in new.tasks.values():
            name = names.name_of(task.id)
            assert (known.setdefault(name, task.title), names.id_of(name)) == (task.title, task.id)
        assert len(set(known.values())) == len(known)
