from tfdflow.teams.files import folder_reader
from tfdflow.teams.models import TeamDraft
from tfdflow.teams.proposals import complete

AGENTS = ["claude", "codex", "codex-thread", "mine"]
WRITER = {
    "id": "writer",
    "display_name": "Writer",
    "responsibility": "Write the café's manual",
    "expected_output": "Pages",
    "runtime": "mine",
}


def stream(name="api", member="backend", **fields):
    texts = {"title": f"Build {name}", "acceptance": [f"{name} works"], "handoff": f"Notes on {name}"}
    return {"id": name, "member": member, "writes": [f"src/{name}/"], **texts} | fields


def skills(root):
    return [root / "skills"]


def propose(root, outcome="Add search", **fields):
    draft = {"summary": "Two parts", "team": "product", "acceptance": ["Search finds things"]}
    draft |= {"reviewer": "reviewer", "workstreams": [stream()]} | fields
    return complete(TeamDraft(**draft), outcome, folder_reader(root), AGENTS, skills(root))


def profile(root, member):
    return root / f".tfd/product/members/{member}.yaml"
