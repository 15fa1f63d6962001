"""Which branch a run builds on, and which remote goes with it."""

from tfdflow.model.config import Config
from tfdflow.model.documents import did_you_mean
from tfdflow.model.errors import UserError
from tfdflow.repo.checkout import OUR_BRANCHES, TASK_BRANCHES, Checkout

_FIX = "Name a branch with --base, or with `base` in tfdflow.toml."


def with_base(checkout: Checkout, config: Config, *, on_the_trunk: bool = False) -> Config:
    """The config with `base` and `remote` filled in.

    The default base is the current branch. It is the trunk for work that will be pushed, and with `on_the_trunk`.
    """
    if config.remote and config.remote not in checkout.remotes:
        cause = f"there is no remote '{config.remote}'{did_you_mean(config.remote, checkout.remotes)}"
        raise UserError(cause, "Correct `remote` in tfdflow.toml.")
    pushes = config.land != "branch"
    current = checkout.current_branch
    if current and current.startswith(TASK_BRANCHES):
        current = None
    if config.base:
        base: str | None = config.base
    elif current and not pushes and not on_the_trunk:
        base = current
    else:
        base = _trunk(checkout, config, current)
    if not base:
        raise UserError("no branch is checked out, so the base is unknown", _FIX)
    if base.startswith(TASK_BRANCHES):
        raise UserError(f"{base} holds one task's work, and cannot be the base", _FIX)
    base = base.removeprefix(OUR_BRANCHES)  # someone who has tfdflow/main checked out is working with main
    if checkout.git.ask("check-ref-format", f"refs/heads/{base}") is None or base.startswith("-"):
        raise UserError(f"'{base}' is not a branch name", _FIX)
    remote = config.remote or (checkout.remote_of(base, pushing=True) if pushes else None)
    return config.model_copy(update={"base": base, "remote": remote})


def _trunk(checkout: Checkout, config: Config, current: str | None) -> str | None:
    if head := checkout.remote_head(config.remote or checkout.main_remote):
        return head
    usual = checkout.branches("refs/heads/main", "refs/heads/master")
    return current if current in usual else next(iter(usual), current)
