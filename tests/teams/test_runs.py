"""`run --workflow team`, through the real command."""

import json
import re

import pytest
import yaml

from tests.teams.support import WRITER, propose, stream
from tests.wiki.support import broken, edit, record_query, start_wiki
from tests.workshop import REVISE, plan
from tfdflow.model.calls import Answer
from tfdflow.model.errors import UserError
from tfdflow.model.jobs import Outcome
from tfdflow.recovery import orders
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar
from tfdflow.teams.steps import attested
from tfdflow.wiki import log, store

MEMBERS = ("backend", "frontend", "reviewer")
RUN = ("run", "--workflow", "team", "--goal", "Add search")


@pytest.fixture
def shop(workshop):
    """Each member's runtime is an agent of its own name, which passes that name to the stand-in."""
    team = {"name": "Product", "purpose": "Features", "members": list(MEMBERS), "trace": "delivery_receipt"}
    files = {".tfd/manifest.yaml": {"teams": ["product"]}, ".tfd/product/team.yaml": team}
    for name in MEMBERS:
        texts = {"display_name": name, "responsibility": f"The {name} duty", "expected_output": "Results"}
        files[f".tfd/product/members/{name}.yaml"] = texts | {"runtime": name}
    shop = workshop(remote=False, files={path: yaml.safe_dump(data) for path, data in files.items()})
    shop.configure(agents={name: {"command": [*shop.stand_in, "agent", str(shop.folder), name]} for name in MEMBERS})
    return shop


def proposes(shop, *streams, times=None, **fields):
    draft = {"summary": "Two parts", "team": "product", "reviewer": "reviewer", "acceptance": ["It finds things"]}
    shop.on(node="plan", reply=plan(asks=["team"]))
    shop.on(node="propose", times=times, reply=draft | {"workstreams": streams or [stream()]} | fields)


def builds(shop, *names, **rule):
    for name in names:
        shop.on(item=name, **{"write": {f"src/{name}/code.txt": name}, "reply": {"summary": f"{name} is ready"}} | rule)


def waiting(shop):
    query = "SELECT body FROM events WHERE kind = 'Held' ORDER BY seq DESC"
    return json.loads(Database(Sidecar(shop.sidecar)).value(query))


def confirm(shop):
    hold = waiting(shop)
    orders.answer(shop.repo, hold["task"], approved=True, fingerprint=hold["fingerprint"])
    return hold["task"]


def confirmed(shop):
    shop.tfdflow(*RUN, status=1)
    return confirm(shop)


def members(shop, **match):
    return [(call["args"][0], call["item"]) for call in shop.calls(kind="agent", **match) if call["args"]]


def test_solo_work_neither_reads_nor_writes_the_teams_and_keeps_the_contract(shop):
    contract = "Always.\n\n## Data\nKeep data.\n\n## Speed\nBe quick.\n"
    shop.commit({".tfd/manifest.yaml": "teams: [unreadable", ".tfdflow/contract.md": contract})
    shop.on(node="plan", times=1, reply=plan("a", constraints=["Colour"]))
    shop.on(node="plan", reply=plan("a", constraints=["Data"]))
    shop.tfdflow(*RUN)
    prompts = {call["node"]: call["prompt"] for call in shop.calls(kind="agent")}
    assert list(prompts) == ["plan", "build", "review"]
    assert "'Colour' is no section" in prompts["plan"]
    assert all(contract in prompts[node] for node in ("plan", "review"))
    assert [text in prompts["build"] for text in ("Always.", "Keep data.", "Be quick.")] == [True, True, False]
    assert shop.at_target("diff", "--name-only", "main", "{}", "--", ".tfd") == ""
    assert len(shop.landed()) == 1


def test_a_confirmed_team_works_within_its_scopes_and_leaves_a_receipt(shop):
    shop.configure(agents={"mine": {"command": [*shop.stand_in, "agent", str(shop.folder), "writer"]}})
    shop.commit({".agents/skills/prose/SKILL.md": "Write plainly."})
    streams = [stream("api"), stream("ui", "frontend"), stream("manual", "writer", needs=["api"])]
    writer = WRITER | {"model": "big-1", "skills": ["prose"]}
    proposes(shop, *streams, times=1, profiles=[writer | {"skills": ["Prose"]}])
    proposes(shop, *streams, times=1, profiles=[writer], reviewer="backend")
    proposes(shop, *streams, profiles=[writer], constraints=["Tests"])
    stray = {"src/ui/stray.txt": "", ".tfd/product/team.yaml": ""}
    builds(shop, "api", hold="both", write={"src/api/code.txt": "api", **stray})
    builds(shop, "ui", "manual", hold="both")
    shop.on(item="fix", shell="echo mended | tee -a src/*/code.txt", write={})
    shop.on(node="review", times=1, reply=REVISE)

    shown = shop.tfdflow(*RUN, status=1)
    _, second, third = (call["prompt"] for call in shop.calls(node="propose"))
    assert "not installed under that exact name" in second
    assert "must be independent" in third
    hold = waiting(shop)
    assert re.search(f"SHA-256 +{hold['fingerprint']}\nFingerprint +{hold['fingerprint'][:12]}", shown)
    assert all(text in shown for text in ("Member writer (new)", "write profiles and activate", "Notes on manual"))
    assert "needs a fingerprint" in shop.tfdflow("approve", hold["task"], status=2)
    assert "no proposal" in shop.tfdflow("team", "confirm", "0" * 12, status=2)
    assert members(shop) == []

    shop.tfdflow("team", "confirm", hold["fingerprint"][:12])
    run = shop.start("resume")
    shop.wait_for(2, node="build")
    assert set(members(shop)) == {("backend", "api"), ("frontend", "ui")}
    shop.release("both")
    shop.finish(run)

    fixes = [("backend", "fix"), ("frontend", "fix"), ("writer", "fix")]
    assert members(shop)[2:] == [("writer", "manual"), ("reviewer", ""), *fixes, ("reviewer", "")]
    manual = shop.calls(item="manual")[0]["prompt"]
    assert all(text in manual for text in ("api is ready", "prose/SKILL.md", "start no other agent", "## Tests"))
    assert "## Security" not in manual
    assert all(text in shop.calls(node="review")[0]["prompt"] for text in ("## Security", "src/ui/stray.txt"))
    # Each member tried to mend all three files, and could change only its own.
    assert [shop.show(f"src/{name}/code.txt") for name in ("api", "ui")] == ["apimended", "uimended"]
    assert "src/ui/stray.txt" not in shop.files()
    assert yaml.safe_load(shop.show(".tfd/product/team.yaml"))["members"] == [*MEMBERS, "writer"]
    assert "big-1" in shop.show(".tfd/product/members/writer.yaml")
    assert "member writer: runtime mine, model big-1 UNVERIFIED, effort default UNVERIFIED" in shop.notes()
    (receipt,) = (shop.show(path) for path in shop.files() if "/receipts/" in path)
    assert all(text in receipt for text in (hold["fingerprint"], "handoff ui by frontend", "Verdict: pass"))
    assert shop.landed() == [hold["task"], f"record_{hold['task']}"]
    assert shop.git("status", "--porcelain") == ""
    shop.assert_only_gated_trees_landed()


def test_a_changed_team_needs_a_new_confirmation_and_no_override_stands_in_for_one(shop):
    proposes(shop)
    shop.tfdflow(*RUN, status=1)
    first = waiting(shop)
    orders.answer(shop.repo, first["task"], approved=False, note="Too many people")
    orders.override(shop.repo, first["task"], "confirm", "In a hurry")
    shop.tfdflow("resume", status=1)
    assert confirm(shop) == first["task"]

    edit(shop.repo / ".tfd/product/members/backend.yaml", "runtime: backend", "runtime: frontend")
    shop.commit({})
    shop.tfdflow("resume", status=1)
    assert "is stale" in shop.calls(node="propose")[-1]["prompt"]
    assert waiting(shop)["fingerprint"] != first["fingerprint"]
    assert "not the fingerprint" in shop.tfdflow("team", "confirm", first["fingerprint"], status=2)
    assert members(shop) == []


def test_a_member_starts_once_and_a_blocker_stops_its_dependants(shop):
    shop.configure(roles={"engineer": ["frontend", "stand-in"]})  # no list of fall-backs applies to a member
    proposes(shop, stream("api"), stream("ui", "frontend", needs=["api"]))
    builds(shop, "api", times=1, write={}, exit=75, reply={"retry_after": 0})
    builds(shop, "api", times=1, write={}, hold="never")
    builds(shop, "api", times=1, write={}, reply={"summary": "Stuck", "blocker": "The schema is not mine"})
    builds(shop, "api", "ui")
    task = confirmed(shop)
    assert "build api ended in limit" in shop.tfdflow("resume", status=1)

    orders.retry(shop.repo, task)
    shop.start("resume")
    shop.wait_for(2, item="api")
    shop.power_cut()
    assert "build api ended in interrupted" in shop.tfdflow("resume", status=1)

    orders.retry(shop.repo, task)
    assert "build is blocked" in shop.tfdflow("resume", status=1)
    assert "The schema is not mine" in shop.notes()
    assert members(shop) == [("backend", "api")] * 3

    orders.retry(shop.repo, task)
    shop.tfdflow("resume")
    assert members(shop)[3:] == [("backend", "api"), ("frontend", "ui"), ("reviewer", "")]


def test_milestones_go_to_the_wiki_and_a_failed_record_leaves_the_work_landed(shop):
    start_wiki(shop.repo)
    chain = shop.repo / ".tfd/product/wiki/log.md"
    sound = chain.read_text()
    edit(chain, '"user"', '"someone"')
    shop.commit({})
    proposes(shop)
    builds(shop, "api")
    task = confirmed(shop)
    assert "the work has landed, but it was not recorded" in shop.tfdflow("resume", status=1)
    assert shop.statuses() == {task: "landed", f"record_{task}": "parked"}

    shop.git("switch", "-q", "tfdflow/main")
    shop.commit({chain: sound})
    shop.git("switch", "-q", "main")
    orders.retry(shop.repo, f"record_{task}")
    shop.tfdflow("resume")
    shop.git("switch", "-q", "tfdflow/main")
    records = [entry.record for entry in log.sound_entries(store.read(shop.repo, "product"))[1:]]
    assert [record["event"] for record in records] == ["work_started", "handoff", "review", "delivery"]
    assert "api is ready" not in chain.read_text()
    assert not [path for path in shop.files() if "/receipts/" in path]
    assert broken(shop.repo) == set()


@pytest.mark.parametrize("where", ["branch", "checked-out branch", "origin"])
def test_a_wiki_write_waits_until_the_runs_record_is_merged(shop, where):
    start_wiki(shop.repo)
    shop.commit({})
    if where == "origin":
        shop.git("clone", "-q", "--bare", ".", str(shop.folder / "pushed.git"))
        shop.git("remote", "add", "origin", str(shop.folder / "pushed.git"))
        shop.configure(land="push")
    proposes(shop)
    builds(shop, "api")
    confirmed(shop)
    if where == "checked-out branch":
        shop.git("switch", "-q", "-C", "tfdflow/main")
    shop.tfdflow("resume")
    with pytest.raises(UserError, match="that this checkout lacks") as refused:
        record_query(shop.repo)
    shop.git(*refused.value.fix.split("`")[1].split()[1:])
    record_query(shop.repo)
    assert broken(shop.repo) == set()


def test_whoever_built_under_an_earlier_proposal_cannot_review(shop):
    proposes(shop, times=1)
    proposes(shop, stream("api", "frontend"), times=1, reviewer="backend")
    proposes(shop, stream("api", "frontend"))
    builds(shop, "api", reply={"summary": "Half done", "blocker": "This is interface work"})
    task = confirmed(shop)
    shop.tfdflow("resume", status=1)
    orders.retry(shop.repo, task, node="propose")
    assert "needs your confirmation" in shop.tfdflow("resume", status=1)
    assert "built under an earlier proposal" in shop.calls(node="propose")[-1]["prompt"]
    assert members(shop) == [("backend", "api")]


@pytest.mark.parametrize(
    ("reported", "words", "fault"),
    [("high", "verified", None), (None, "UNVERIFIED", None), ("low", "MISMATCH", "mismatch")],
)
def test_a_members_effort_must_be_the_one_confirmed(root, reported, words, fault):
    outcome = Outcome(commit="c", answer=Answer(reply={}, effort=reported))
    outcome = attested(propose(root).member("backend"), outcome)
    assert outcome.remarks == (f"member backend: runtime codex_exec, model default UNVERIFIED, effort high {words}",)
    assert (outcome.answer.fault and outcome.answer.fault.kind) == fault


def test_a_conflict_is_settled_by_the_member_whose_scope_holds_it(shop):
    proposes(shop, stream("api"), stream("ui", "frontend"))
    builds(shop, "api", "ui", hold="landed")
    shop.on(item="fix", write={"src/ui/code.txt": "both"})
    shop.configure(land="push")
    shop.git("init", "-q", "--bare", "-b", "main", shop.origin)
    shop.git("remote", "add", "origin", shop.origin)
    shop.git("push", "-q", "origin", "main")
    confirmed(shop)
    run = shop.start("resume")
    shop.wait_for(2, node="build")
    shop.commit({"src/ui/code.txt": "theirs"})
    shop.git("push", "-q", "origin", "main")
    shop.release("landed")
    shop.finish(run)
    told = [(call["args"][0], "files in conflict" in call["prompt"]) for call in shop.calls(item="fix")]
    assert told == [("backend", False), ("frontend", True)]
    assert shop.show("src/ui/code.txt") == "both"
