"""The manual keeps up with the product."""

import re
from pathlib import Path

from tfdflow.model import config, workflow

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}


def anchors(text):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.+)", text, re.M)}


def test_every_link_leads_somewhere():
    broken = []
    for page, text in PAGES.items():
        prose = re.sub(r"```.*?```|`[^`\n]*`", "code", text, flags=re.S)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken


def test_every_key_of_the_config_and_of_a_workflow_is_documented():
    tables = [config.Config, config.Limits, config.Agent, config.Route, config.PullRequests, config.ExecutorConfig]
    tables += [workflow.Workflow, workflow.Node]
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    manual = "".join(PAGES.values())
    assert [key for key in sorted(keys) if not re.search(rf"`\[*{key}[`\].]|^{key} = ", manual, re.M)] == []
