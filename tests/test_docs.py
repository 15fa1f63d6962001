"""The manual keeps up with the product."""

import re
import tomllib
from pathlib import Path

import pytest

from tfdflow.model import config, workflow

ROOT = Path(__file__).parent.parent
REFERENCE = ROOT / "docs/reference"
PAGES = {page: page.read_text() for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"))}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)


def anchors(text):
    titles = re.findall(r"^#+ (.+)", FENCED.sub("", text), re.M)  # a comment in an example is no heading
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and the anchor of each relative link."""
    prose = re.sub(r"`[^`\n]*`", "code", FENCED.sub("", PAGES[page]))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target.read_text()))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {target for target, _ in links(ROOT / "README.md")}
    assert [page for page in ROOT.glob("docs/**/*.md") if page.resolve() not in linked] == []


CONFIG_TABLES = [config.Config, config.Limits, config.Agent, config.Route, config.PullRequests, config.ExecutorConfig]


@pytest.mark.parametrize(
    ("page", "tables"), [("config.md", CONFIG_TABLES), ("workflows.md", [workflow.Workflow, workflow.Node])]
)
def test_every_key_has_a_row_or_a_section_in_the_reference(page, tables):
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    entries = "".join(re.findall(r"^\|[^|]+|^#+ .+", PAGES[REFERENCE / page], re.M))
    assert keys - set(re.findall(r"`\[*(\w+)", entries)) == set()


def test_every_example_of_a_config_is_valid():
    examples = [body for text in PAGES.values() for language, body in FENCED.findall(text) if language == "toml"]
    assert examples
    for example in examples:
        config.Config.model_validate(tomllib.loads(example))


def test_every_file_that_the_architecture_page_names_exists():
    root = Path(__file__).parents[1]
    named = re.findall(
        r"`(\w+/[\w/]*(?:\.py|/))`", (root / "docs/architecture.md").read_text().partition("## The sidecar")[0]
    )
    assert len(named) > 40
    assert [name for name in named if not (root / "tfdflow" / name).exists() and not (root / name).exists()] == []
