"""What tfdflow needs from a site that hosts pull requests."""

from typing import Literal, Protocol

from tfdflow.model.base import Data
from tfdflow.model.errors import UserError

_MAY_MERGE = ("clean", "has_hooks", "unstable")

type MergeMethod = Literal["squash", "rebase", "merge"]


class RateLimited(Exception):
    def __init__(self, retry_at: float) -> None:
        super().__init__("the forge's rate limit was reached")
        self.retry_at = retry_at
        """Seconds since the epoch."""


class ForgeUnavailable(Exception):
    """The call may or may not have taken effect. Trying again later is safe."""


class ForgeRefused(UserError):
    """The forge understood the call and said no."""

    def __init__(self, cause: str, fix: str, *, status: int, words: str) -> None:
        super().__init__(cause, fix)
        self.status = status
        self.words = words


class FailedCheck(Data):
    name: str
    summary: str
    url: str


class Feedback(Data):
    id: str
    """The same in every look, such as "inline-42"."""
    kind: Literal["change-request", "review", "inline", "comment"]
    author: str
    text: str
    url: str
    path: str | None = None
    line: int | None = None


class Pull(Data):
    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    head: str
    base: str
    merge_commit: str | None
    """Only once it has merged."""
    mergeability: str
    """GitHub's word: clean, dirty (a conflict), blocked, behind, unstable, draft, has_hooks or unknown."""

    @property
    def may_merge(self) -> bool:
        return self.state == "open" and self.mergeability in _MAY_MERGE


class PullDetails(Pull):
    """A pull request with its checks and feedback, which are read only while it is open."""

    checks: Literal["none", "pending", "green", "failed"] = "none"
    """Both a repository without CI and a head that CI has not yet noticed have "none"."""
    failures: tuple[FailedCheck, ...] = ()
    feedback: tuple[Feedback, ...] = ()


class Forge(Protocol):
    """One repository on a forge. Any call may raise RateLimited, ForgeUnavailable or a UserError."""

    async def check_access(self) -> str:
        """Checks that the account may write to the repository, and returns the repository's name."""

    async def find(self, branch: str) -> Pull | None:
        """The open request from `branch`, else its latest."""

    async def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Opens a request, or returns the one that is already open from `branch`."""

    async def update(self, number: int, *, base: str | None = None, body: str | None = None) -> Pull:
        """Changes the fields that are given."""

    async def look(self, number: int) -> PullDetails:
        """The request as it is now. Only people who may write to the repository count as giving feedback."""

    async def merge(self, number: int, sha: str, method: MergeMethod) -> str | None:
        """Merges the request if its head is still `sha`. Returns None once it is merged, else why it is not."""
