import pytest

from tests.teams.support import AGENTS, WRITER, profile, propose, skills
from tests.wiki.support import commit, edit, git
from tfdflow.model.errors import UserError
from tfdflow.teams.eligibility import team_faults
from tfdflow.teams.files import folder_reader, load_teams, profile_files


def test_the_example_reads_the_same_from_a_commit_and_with_crlf_and_a_bom(root):
    (team,) = load_teams(folder_reader(root))
    assert list(team.members) == ["backend", "frontend", "reviewer"]
    assert team_faults(team, folder_reader(root), AGENTS, []) == []
    commit(root)
    for file in root.rglob("*.yaml"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_teams(folder_reader(root)) == load_teams(lambda path: git(root, "show", f"HEAD:{path}")) == [team]


def test_a_project_without_a_manifest_has_no_teams(tmp_path):
    assert load_teams(folder_reader(tmp_path)) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [
        ("manifest.yaml", "- product", "- ../product", ":3: teams.0: '../product' is not an id"),
        ("manifest.yaml", "- product", "- gone", ":3: .tfd/gone/team.yaml is missing"),
        ("product/team.yaml", "- frontend", "- gone", ":5: .tfd/product/members/gone.yaml is missing"),
        ("product/team.yaml", "- frontend", "- backend", ":3: members: an id is listed twice"),
        ("product/team.yaml", "delivery_receipt", "all", ":8: trace: Input should be 'delivery_receipt'"),
        ("product/members/frontend.yaml", "skills", "skils", ":5: skils: unknown key (did you mean 'skills'?)"),
    ],
)
def test_an_error_names_its_file_and_line(root, path, old, new, message):
    edit(root / ".tfd" / path, old, new)
    with pytest.raises(UserError) as caught:
        load_teams(folder_reader(root))
    assert caught.value.cause.startswith(f".tfd/{path}{message}")


def test_an_unknown_runtime_and_a_missing_skill_name_their_lines(root):
    edit(profile(root, "frontend"), "codex_spawn\nskills: []", "codex_span\nskills: [css]")
    reader = folder_reader(root)
    assert team_faults(load_teams(reader)[0], reader, AGENTS, skills(root)) == [
        ".tfd/product/members/frontend.yaml:4: unknown runtime 'codex_span' (did you mean 'codex_spawn'?)",
        ".tfd/product/members/frontend.yaml:5: skill 'css' is not installed under that exact name",
    ]


def test_only_what_changes_is_written(root):
    files = profile_files(propose(root, profiles=[WRITER]), folder_reader(root))
    assert list(files) == [".tfd/product/members/writer.yaml", ".tfd/product/team.yaml"]
    assert "café" in files[".tfd/product/members/writer.yaml"]
    assert profile_files(propose(root), folder_reader(root)) == {}
