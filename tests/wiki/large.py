"""A large wiki for the benchmark of `tfdflow wiki lint --team-id product`."""

from tests.wiki.support import add_team, change, commit, git, page, start_wiki
from tfdflow.wiki.models import Source

PROSE = "The service takes a request, checks its token against the store and asks the gateway for `route()`.\n"


def make_large_wiki(root, sources=1000, pages=5000):
    """Make `root` a repository with a committed wiki: sources of 4 kB, and pages of 1.5 kB with four links each."""
    git(add_team(root), "init")
    start_wiki(root)
    raw = [Source(name=f"source-{n}.txt", text=f"Source {n}\n{PROSE * 40}") for n in range(sources)]
    drafts = []
    for n in range(pages):
        text = f"{PROSE * 13}See [before](page-{(n - 1) % pages}.md) and [after](page-{(n + 1) % pages}.md)."
        drafts.append(page(f"page-{n}", raw[n % sources], raw[n * 7 % sources], text=text))
    change(root, sources=raw, pages=drafts)
    commit(root)
