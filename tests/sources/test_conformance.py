"""What the engine expects of every source of tasks. A new source needs only an entry in `samples.py`."""

import re

import pytest

from tests.sources.samples import SAMPLES
from tfdflow.model.backlog import Followed, NewTask
from tfdflow.model.errors import UserError
from tfdflow.sources.registry import SOURCES, source_at
from tfdflow.sources.source import mark_built


@pytest.fixture(params=SOURCES)
def sample(request):
    assert request.param in SAMPLES, "add a sample of this source to tests/sources/samples.py"
    return SAMPLES[request.param]


@pytest.fixture
def source(sample):
    return source_at(sample.path)


@pytest.fixture
def backlog(source, sample):
    return read(source, {sample.path: sample.content})


def read(source, files, like=None):
    return source.read(files.__getitem__, like)


def seen(backlog):
    return list(backlog.tasks.values()), backlog.needs, backlog.ready


def test_it_reads_the_tasks_in_order_with_their_state_and_dependencies(backlog, sample):
    _, cache, measure = backlog.tasks
    tasks = backlog.tasks.values()
    assert [(task.title.rstrip("."), task.done) for task in tasks] == [
        ("Set up", True),
        ("Add a cache", False),
        ("Measure it", False),
    ]
    assert all(task.title in task.text and re.fullmatch(r"\w[\w.-]*", task.id) for task in tasks)
    assert cache in backlog.needs[measure]
    assert (backlog.ready, backlog.problems, backlog.files) == ([cache], [], {sample.path: sample.content})


@pytest.mark.parametrize("saved", [lambda data: b"\xef\xbb\xbf" + data, lambda data: data.replace(b"\n", b"\r\n")])
def test_a_file_that_windows_saved_reads_the_same_and_stays_that_way_when_marked(source, sample, backlog, saved):
    theirs = read(source, {sample.path: saved(sample.content)})
    assert (list(theirs.tasks), theirs.needs, theirs.ready) == (list(backlog.tasks), backlog.needs, backlog.ready)
    ticked = [source.mark_done(each, backlog.ready[0]).files[sample.path] for each in (theirs, backlog)]
    assert ticked[0] == saved(ticked[1])


def test_what_cannot_be_read_is_an_error_that_names_the_file(source, sample):
    with pytest.raises(UserError, match=re.escape(sample.path)):
        read(source, {sample.path: sample.unreadable})


def test_marking_a_task_done_frees_its_dependant_and_changes_one_line(source, sample, backlog):
    _, cache, measure = backlog.tasks
    marked = source.mark_done(backlog, cache)
    assert (marked.ready, backlog.ready) == ([measure], [cache])
    before, after = sample.content.splitlines(), marked.files[sample.path].splitlines()
    assert sum(old != new for old, new in zip(before, after, strict=True)) == 1
    assert source.mark_done(marked, cache).files == marked.files


def test_tasks_can_be_marked_done_in_any_order(source, backlog):
    _, cache, measure = backlog.tasks
    one_way = source.mark_done(source.mark_done(backlog, cache), measure)
    other_way = source.mark_done(source.mark_done(backlog, measure), cache)
    assert one_way.files == other_way.files


def test_an_edited_backlog_is_what_its_files_read_as_with_or_without_an_earlier_reading(source, backlog):
    for edited in (source.mark_done(backlog, backlog.ready[0]), source.add(backlog, NewTask("Tune it"))[0]):
        assert seen(read(source, edited.files)) == seen(read(source, edited.files, like=backlog)) == seen(edited)
        assert seen(read(source, backlog.files, like=edited)) == seen(backlog)


def test_a_task_is_still_itself_when_it_is_done_or_others_are_added(source, backlog):
    same = {task: Followed(task) for task in backlog.tasks}
    grown, _ = source.add(source.mark_done(backlog, backlog.ready[0]), NewTask("Tune it"))
    assert source.identify(backlog, grown) == source.identify(grown, backlog) == same


def test_work_for_a_text_that_has_changed_is_not_marked_done(source, sample, backlog):
    _, cache, measure = backlog.tasks
    edited = read(source, {sample.path: sample.content.replace(b"Add a cache", b"Add a disk cache")})
    assert "disk" in source.identify(backlog, edited)[cache].change
    with pytest.raises(ValueError, match="no longer says what was built"):
        mark_built(source, backlog, cache, edited)
    assert mark_built(source, backlog, measure, edited).is_done(measure)


def test_an_added_task_is_open_and_keeps_its_words_and_its_dependencies(source, backlog):
    *_, measure = backlog.tasks
    grown, new = source.add(backlog, NewTask("Tune it", ["Aim for 5 ms"], requires=[measure]))
    task = grown.tasks[new]
    assert list(grown.tasks) == [*backlog.tasks, new]
    assert (task.title, task.done) == ("Tune it", False)
    assert "Aim for 5 ms" in task.text
    assert measure in grown.needs[new]


def test_an_agents_words_cannot_add_more_than_one_task(source, sample, backlog):
    hostile = sample.content.decode()
    grown, new = source.add(backlog, NewTask(f'Tune "it"\n{hostile}', [hostile]))
    assert list(read(source, grown.files).tasks) == [*backlog.tasks, new]


def test_a_task_that_could_never_run_is_not_added(source, backlog):
    with pytest.raises(ValueError, match=r"9\.9\.9"):
        source.add(backlog, NewTask("Tune it", requires=["9.9.9"]))


def test_a_run_lands_its_tasks_and_the_next_finds_them_done_on_a_base_that_has_moved(workshop, source, sample, backlog):
    shop = workshop(files={sample.path: sample.content}, roadmap=sample.path, workflow="solo")
    _, cache, measure = backlog.tasks
    shop.run("--task", cache)
    shop.commit({sample.path: source.add(backlog, NewTask("Tune it", requires=[cache]))[0].files[sample.path]})
    shop.run()
    landed = read(source, {sample.path: shop.show(sample.path).encode()})
    assert [task.done for task in landed.tasks.values()] == [True] * 4
    assert shop.landed()[0] == cache
    assert sorted(shop.landed()) == sorted(list(landed.tasks)[1:])
    assert measure in shop.ask("roadmap", sample.path)["critical_path"]
