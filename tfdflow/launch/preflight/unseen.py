"""What the user has locally that a run will not build on."""

import shlex

from tfdflow.engine.site import Site
from tfdflow.landing.targets import PushTarget
from tfdflow.model.text import count
from tfdflow.repo.checkout import OUR_BRANCHES


def unseen_work(site: Site, *, uses_roadmap: bool) -> list[str]:
    """Each notice has the command that mends it."""
    config = site.config
    checkout = site.checkout
    assert config.base
    push = ""
    if isinstance(site.target, PushTarget):
        push = shlex.join(["git", "push", site.target.remote, config.base])
    local = checkout.git.resolve(f"refs/heads/{config.base}")
    head = checkout.git.resolve("HEAD")
    notices = []
    if push and (ahead := _unseen(site, local)):
        notices.append(f"Your {config.base} has {ahead} that the run will not see. To include them: {push}")
    current = checkout.current_branch
    if head != local and not (current or "").startswith(OUR_BRANCHES) and (ahead := _unseen(site, head, local)):
        if push:
            fix = f"merge them into {config.base} and push it"
        elif current:
            fix = f"add --base {shlex.quote(current)}"
        else:
            fix = "make a branch with `git switch -c NAME`"
        notices.append(
            f"{current or 'HEAD'} has {ahead} that the run will not see, as it builds on {config.base}. "
            f"To include them, {fix}."
        )
    if uses_roadmap and checkout.git("status", "--porcelain", "--", f":(literal){config.roadmap}"):
        path = shlex.quote(f":/{config.roadmap}" if checkout.project_path else config.roadmap)
        fix = f"git add {path} && git commit -m 'Update the roadmap' {path}"
        if push:
            fix += f" && {push}"
        notices.append(
            f"Your edits to {config.roadmap} are not committed, so the run will not see them. To include them: {fix}"
        )
    return notices


def _unseen(site: Site, commit: str | None, but: str | None = None) -> str | None:
    """How many commits `commit` has that neither the run's tip nor `but` has, in words. None for none."""
    if not commit:
        return None
    site.clone.fetch_commits(site.checkout.root, [commit])
    commits = site.clone.git.rev_list([commit], [site.tip.commit, but])
    return count(len(commits), "commit") if commits else None
