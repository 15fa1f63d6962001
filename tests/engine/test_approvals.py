"""What waits for the operator, what they are shown, and what their approval covers."""

import pytest

from tests.landing.test_queue import SOLO
from tests.workshop import wide
from tfdflow.model.text import spelled_out
from tfdflow.phases.protection import protected_among
from tfdflow.project.run_settings import resolved_config, settings_for_a_run
from tfdflow.repo.checkout import Checkout

CI = ".github/workflows"


def test_what_a_screen_would_hide_is_spelled_out():
    text = "a\x1b[2K\r\n\u202eb\u200b\u00a0\U000e0041\ufe0f\udcff\té 字\n"
    assert spelled_out(text) == "a<U+001B>[2K<CR>\n<U+202E>b<U+200B><U+00A0><U+E0041><U+FE0F><0xFF>\té 字\n"


@pytest.mark.parametrize(("workflow", "asked_for"), [("flows/mine.yaml", []), ("map", ["AGENTS.md"])])
def test_every_file_of_settings_or_prompts_is_protected_whatever_the_config_says(workshop, enter, workflow, asked_for):
    files = {"flows/mine.yaml": "extends: solo\n", "notes/rules.md": "Be brief.\n"}
    shop = workshop(files=files, remote=False, protected=[], workflow=workflow)
    (shop.repo / "CLAUDE.md").symlink_to("notes/rules.md")
    enter(shop)
    checkout = Checkout(shop.repo)
    settings = settings_for_a_run(
        checkout, resolved_config(checkout, shop.config_file), None, goal=True, config_file=None
    )
    paths_of_settings = [
        ".claude",
        ".Claude/Team.md",
        ".claude/agents/x.md",
        ".agents/skills/x/SKILL.md",
        "app/tfdflow.toml",
    ]
    paths_of_settings += ["app/.tfdflow/roles/x.md", "AGENTS.md", "notes/rules.md"]
    paths_of_settings += [] if asked_for else ["flows/mine.yaml", "flows/roles/engineer.md"]
    paths = [*paths_of_settings, "src/app.py", "notes/other.md", "docs/team.md"]
    assert protected_among(paths, settings, settings.workflows[settings.workflow]) == sorted(
        {*paths_of_settings} - {*asked_for}
    )


def test_an_approval_shows_all_of_the_change_and_covers_that_version_alone(workshop):
    shop = workshop(wide(1), files={f"{CI}/old.yml": "name: old\n" * 9, f"{CI}/mode.yml": ""}, remote=False)
    shop.workflow(SOLO)
    written = {f"{CI}/a.yml": "x\n" * 20_000, f"{CI}/z.yml": "run: \0\x1b]; HIDDEN \x07\r\n"}
    shop.on(item="work", write=written, shell=f"cd {CI}; mv old.yml ../../new.yml; chmod +x mode.yml")
    shop.on(item="fix", write={"unprotected.sh": "changed"})
    shop.run(status=1)
    first = shop.ask("notes")["decisions"][0]
    for shown in (first["evidence"], shop.tfdflow("notes")):
        assert shown.count("+x\n") == 20_000
        for words in ("+run: <U+0000><U+001B>]; HIDDEN <U+0007><CR>", "rename to new.yml", "new mode 100755"):
            assert words in shown

    shop.tfdflow("reject", "1.1.1", "--note", "Not like this")
    shop.tfdflow("resume", status=1)
    second = shop.ask("notes")["decisions"][0]
    assert second["evidence"] == first["evidence"]
    for wrong in (first["fingerprint"], ""):
        assert "not the fingerprint" in shop.tfdflow("approve", "1.1.1", "--fingerprint", wrong, status=2)
    shop.tfdflow("approve", "1.1.1", "--fingerprint", second["fingerprint"])
    shop.tfdflow("resume")
    assert shop.landed() == ["1.1.1"]
