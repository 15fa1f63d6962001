"""What the user has locally that a run will not build on."""

import shlex

from tfdflow.engine.site import Site
from tfdflow.landing.targets import BranchTarget
from tfdflow.model.text import count


def unseen_work(site: Site, *, uses_roadmap: bool) -> list[str]:
    """Each notice has the command that mends it."""
    config, checkout, target = site.config, site.checkout, site.target
    upstream = target.upstream if isinstance(target, BranchTarget) else target.name
    base, path = shlex.quote(config.base or ""), shlex.quote(config.roadmap)
    push = f"git push origin {base}" if upstream.startswith("origin/") else ""
    notices = []
    if local := checkout.git.resolve(f"refs/heads/{config.base}"):
        if not site.clone.git.resolve(local):
            site.clone.fetch(checkout.root, local)
        if ahead := int(site.clone.git("rev-list", "--count", f"{site.tip.commit}..{local}")):
            notices.append(
                f"Your {config.base} has {count(ahead, 'commit')} that the run will not see. To include them: {push}"
            )
    if uses_roadmap and checkout.git("status", "--porcelain", "--", f":(literal){config.roadmap}"):
        fix = " && ".join(filter(None, (f"git add {path}", f"git commit -m 'Update the roadmap' {path}", push)))
        notices.append(
            f"Your edits to {config.roadmap} are not committed, so the run will not see them. To include them: {fix}"
        )
    elif (
        uses_roadmap and local and checkout.git.ask("diff", "--quiet", f"{local}...HEAD", "--", config.roadmap) is None
    ):
        notices.append(
            f"Your branch changes {config.roadmap}, and the run reads it from {upstream}. Merge the branch first."
        )
    return notices
