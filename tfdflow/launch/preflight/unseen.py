"""What the user has locally that a run will not build on."""

import shlex

from tfdflow.engine.site import Site
from tfdflow.landing.targets import PushTarget
from tfdflow.model.text import count
from tfdflow.repo.checkout import OUR_BRANCHES


def unseen_work(site: Site, *, uses_roadmap: bool) -> list[str]:
    """Each notice has the command that mends it."""
    config, checkout, target = site.config, site.checkout, site.target
    assert config.base
    push = shlex.join(["git", "push", target.remote, config.base]) if isinstance(target, PushTarget) else ""
    local, head = checkout.git.resolve(f"refs/heads/{config.base}"), checkout.git.resolve("HEAD")
    notices = []
    if push and (ahead := _unseen(site, local)):
        notices.append(f"Your {config.base} has {ahead} that the run will not see. To include them: {push}")
    current = checkout.current_branch
    if head != local and not (current or "").startswith(OUR_BRANCHES) and (ahead := _unseen(site, head, local)):
        fix = f"add --base {shlex.quote(current)}" if current else "make a branch with `git switch -c NAME`"
        notices.append(
            f"{current or 'HEAD'} has {ahead} that the run will not see, as it builds on {config.base}. "
            f"To include them, {f'merge them into {config.base} and push it' if push else fix}."
        )
    if uses_roadmap and checkout.git("status", "--porcelain", "--", f":(literal){config.roadmap}"):
        path = shlex.quote(f":/{config.roadmap}" if checkout.project_path else config.roadmap)
        fix = " && ".join(filter(None, (f"git add {path}", f"git commit -m 'Update the roadmap' {path}", push)))
        notices.append(
            f"Your edits to {config.roadmap} are not committed, so the run will not see them. To include them: {fix}"
        )
    return notices


def _unseen(site: Site, commit: str | None, but: str | None = None) -> str | None:
    if not commit:
        return None
    site.clone.fetch_commits(site.checkout.root, [commit])
    commits = site.clone.git.rev_list([commit], [site.tip.commit, but])
    return count(len(commits), "commit") if commits else None
