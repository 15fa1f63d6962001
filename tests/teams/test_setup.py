import json

import pytest
import yaml

from tests.teams.support import AGENTS, WRITER
from tests.wiki.support import cli, edit, snapshot
from tfdflow.model.errors import UserError
from tfdflow.teams import setup
from tfdflow.teams.files import folder_reader, load_team

DOCS = {"team": "docs", "name": "Docs", "purpose": "Keep the manual", "profiles": [WRITER | {"runtime": "claude"}]}


def propose(root, **fields):
    return setup.propose(root, yaml.safe_dump(DOCS | fields), "docs.yaml", AGENTS, [])


def test_nothing_is_written_until_confirmation_which_works_once(root):
    edit(root / ".tfd/manifest.yaml", "teams:", "version: 1\nteams:")
    before = snapshot(root)
    proposal = propose(root)
    assert (snapshot(root), proposal.action, proposal.active) == (before, "write profiles", ())
    assert (root.parent / "project.workshop/proposals").stat().st_mode & 0o777 == 0o700
    setup.confirm(root, setup.pending(root, proposal.fingerprint), AGENTS, [])
    assert load_team(folder_reader(root), "docs").members == {"writer": proposal.member("writer").profile}
    assert yaml.safe_load((root / ".tfd/manifest.yaml").read_text()) == {"teams": ["product", "docs"], "version": 1}
    assert setup.pending(root, proposal.fingerprint) is None


def test_a_newer_proposal_or_an_edit_of_the_waiting_one_voids_a_fingerprint(root):
    first, second = propose(root), propose(root, purpose="Other")
    assert setup.pending(root, first.fingerprint) is None
    edit(root.parent / "project.workshop/proposals/docs.json", "Other", "Sneaked in")
    assert setup.pending(root, second.fingerprint) is None


def test_part_of_a_fingerprint_is_not_enough(root):
    with pytest.raises(UserError, match="is not a fingerprint"):
        setup.pending(root, propose(root).fingerprint[:11])


def test_a_team_that_changed_meanwhile_is_not_overwritten(root):
    proposal = propose(root, team="product")
    edit(root / ".tfd/product/team.yaml", "Deliver features", "Deliver fixes")
    before = snapshot(root)
    with pytest.raises(UserError, match="is stale"):
        setup.confirm(root, proposal, AGENTS, [])
    assert snapshot(root) == before


def test_profiles_are_not_written_through_a_link(root, tmp_path):
    proposal = propose(root)
    (tmp_path / "outside").mkdir()
    (root / ".tfd/docs").symlink_to(tmp_path / "outside")
    with pytest.raises(UserError, match="is a link"):
        setup.confirm(root, proposal, AGENTS, [])
    assert list((tmp_path / "outside").iterdir()) == []


def test_the_commands_set_up_a_team(root):
    fingerprint = json.loads(cli(root, "team", "propose", "-", "--json", stdin=json.dumps(DOCS)).stdout)["fingerprint"]
    assert "No member was started" in cli(root, "team", "confirm", fingerprint).stdout
    assert cli(root, "team", "list").stdout.endswith("docs: Keep the manual (writer)\n")
    shown = json.loads(cli(root, "team", "show", "docs", "--json").stdout)
    assert shown["members"]["writer"]["resolved_runtime"]["agent"] == "claude"
    assert cli(root, "team", "check").stdout == "2 teams, 0 problems\n"


@pytest.mark.parametrize(("agent", "how"), [("claude", "built in"), ("mine", "configured")])
def test_a_proposal_says_only_what_is_known_of_an_agent(root, agent, how):
    text = yaml.safe_dump(DOCS | {"profiles": [WRITER | {"runtime": agent}]})
    evidence = setup.propose(root, text, "docs.yaml", [*AGENTS, "mine"], []).member("writer").eligibility[0]
    assert evidence.claim == f"agent {agent} is {how}; its installation and login are UNVERIFIED"
    assert (evidence.source == "the configuration") == (how == "configured")
