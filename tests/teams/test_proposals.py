import pytest

from tests.teams.support import AGENTS, WRITER, profile, propose, skills, stream
from tests.wiki.support import edit
from tfdflow.model.errors import UserError
from tfdflow.teams.eligibility import resolve_runtime
from tfdflow.teams.files import folder_reader
from tfdflow.teams.models import TeamProposal
from tfdflow.teams.proposals import check_unchanged


def test_a_proposal_shows_everything_that_is_confirmed(root):
    writer = WRITER | {"model": "model-x", "reasoning_effort": "low", "agency_role": "technical-writer"}
    proposal = propose(root, profiles=[writer], exclusions=["No ranking"], workstreams=[stream("docs", "writer")])
    assert (proposal.active, proposal.scope) == (("writer", "reviewer"), ("src/docs/",))
    assert TeamProposal.model_validate_json(proposal.model_dump_json()).digest == proposal.digest
    expected = ["Add search", "Search finds things", "No ranking", "write profiles and activate members", "UNVERIFIED"]
    expected += [proposal.team.purpose, "Frontend engineer", "codex exec", "docs works", "Notes on docs", "Build docs"]
    expected += [*writer.values(), proposal.digest, f"Fingerprint  {proposal.digest[:12]}"]
    assert [text for text in expected if text not in proposal.render()] == []


def test_text_cannot_pose_as_a_fingerprint(root):
    lines = propose(root, outcome="Search\x1b[2J\nFingerprint  000000000000").render().splitlines()
    assert sum(line.startswith("Fingerprint") for line in lines) == 1


def test_every_material_change_gives_a_new_digest(root):
    changes = [{}, {"outcome": "Other"}, {"acceptance": ["Other"]}, {"exclusions": ["Other"]}, {"purpose": "Other"}]
    changes += [{"reviewer": "frontend"}, {"profiles": [WRITER]}]
    changes += [{"profiles": [WRITER | {key: "claude"}]} for key in ("runtime", "model", "reasoning_effort")]
    changes += [{"workstreams": [stream(**f)]} for f in ({"member": "frontend"}, {"writes": ["*"]}, {"handoff": "X"})]
    assert len({propose(root, **change).digest for change in changes}) == len(changes)
    assert propose(root).digest == propose(root).digest


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"team": "other"}, "unknown team 'other'"),
        ({"reviewer": "nobody"}, "unknown member 'nobody'"),
        ({"reviewer": None}, "and a reviewer"),
        ({"reviewer": "backend"}, "must be independent"),
        ({"workstreams": [stream(member="nobody")]}, "unknown member 'nobody'"),
        ({"workstreams": [stream(), stream()]}, "given twice"),
        ({"workstreams": [stream(acceptance=[])]}, "needs acceptance"),
        ({"workstreams": [stream(needs=["ui"])]}, "unknown workstream 'ui'"),
        ({"workstreams": [stream(needs=["api"])]}, "cycle: api"),
        ({"workstreams": [stream(needs=["ui"]), stream("ui", needs=["api"])]}, "cycle: api, ui"),
        ({"workstreams": [stream(writes=[])]}, "empty write scope"),
        ({"workstreams": [stream(writes=["!src/"])]}, "empty write scope"),
        ({"workstreams": [stream(writes=["src/../../x"])]}, "leaves the repository"),
        ({"workstreams": [stream(writes=["~/x"])]}, "leaves the repository"),
        ({"workstreams": [stream(writes=[".tfd/product/"])]}, "no member may write"),
        ({"profiles": [WRITER | {"runtime": "nothing"}]}, "unknown runtime 'nothing'"),
        ({"profiles": [WRITER | {"runtime": None}]}, "needs a runtime"),
        ({"reviewer": None, "workstreams": []}, "nothing to confirm"),
    ],
)
def test_a_draft_that_breaks_a_rule_is_refused(root, fields, message):
    with pytest.raises(ValueError, match=message):
        propose(root, **fields)


def test_a_skill_must_be_installed_under_its_exact_name(root):
    (root / "skills/prose").mkdir(parents=True)
    (root / "skills/prose/SKILL.md").touch()
    assert str(root / "skills/prose/SKILL.md") in propose(root, profiles=[WRITER | {"skills": ["prose"]}]).render()
    for name in ("Prose", "pro*", "../skills/prose"):
        with pytest.raises(ValueError, match="not installed"):
            propose(root, profiles=[WRITER | {"skills": [name]}])


def test_a_missing_skill_stops_only_a_member_who_would_start(root):
    edit(profile(root, "frontend"), "[]", "[css]")
    assert "'css' is not installed" in propose(root).render()
    with pytest.raises(ValueError, match="member frontend: skill"):
        propose(root, reviewer="frontend")


def test_runtimes_map_to_agents():
    names = ["codex_exec", "codex_thread", "codex_spawn", None, "mine"]
    assert [resolve_runtime(name).agent for name in names] == ["codex", "codex-thread", "codex", "codex", "mine"]


def test_the_default_runtime_is_shown_and_not_written(root):
    edit(profile(root, "backend"), "runtime: codex_exec\n", "")
    proposal = propose(root)
    assert "codex_spawn (the default" in proposal.render()
    assert (proposal.files, proposal.member("backend").profile.runtime) == ((), None)


def test_only_independent_workstreams_with_disjoint_scopes_may_run_together(root):
    streams = [stream("a"), stream("b", needs=["a"]), stream("c", needs=["b"]), stream("d", writes=["src/a/x.py"])]
    assert propose(root, workstreams=streams).parallel == {"a": (), "b": ("d",), "c": ("d",), "d": ("b", "c")}


@pytest.mark.parametrize("fields", [{}, {"profiles": [WRITER]}, {"profiles": [WRITER | {"id": "backend"}]}])
def test_a_proposal_goes_stale_with_a_profile_but_not_with_a_comment(root, fields):
    proposal = propose(root, **fields)
    edit(profile(root, "backend"), "# model: MODEL", "# Another comment")
    check_unchanged(proposal, folder_reader(root), AGENTS, skills(root))
    edit(profile(root, "backend"), "effort: high", "effort: low")
    with pytest.raises(UserError, match="is stale"):
        check_unchanged(proposal, folder_reader(root), AGENTS, skills(root))
