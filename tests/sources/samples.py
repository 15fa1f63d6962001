"""For each entry of `SOURCES`, a small backlog in its own format. The conformance suite runs on each of these."""

from typing import NamedTuple


class Sample(NamedTuple):
    """It lists these tasks, in this order, under any ids: "Set up", which is done; "Add a cache"; and "Measure it",
    which requires "Add a cache"."""

    path: str
    content: bytes
    unreadable: bytes
    """Something that a user might put at that path, and that cannot be read."""


SAMPLES = {
    "*.md": Sample(
        "docs/roadmap.md",
        b"# Plan\n\n- [x] 1.1.1. Set up.\n- [ ] 1.1.2. Add a cache.\n- [ ] 1.1.3. Measure it.\n  - Requires 1.1.2.\n",
        unreadable="- [ ] 1.1.1. Caf\xe9.\n".encode("latin-1"),
    ),
}
