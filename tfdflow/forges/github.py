"""Pull requests on GitHub."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from tfdflow.forges.forge import FailedCheck, Feedback, Forge, ForgeRefused, MergeMethod, Pull, PullDetails
from tfdflow.forges.gh import Api
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line

_MAX_BODY = 65_000  # GitHub refuses more than 65,536 characters
_MAX_SUMMARY = 8_000
_PASSING = ("success", "neutral", "skipped")


class GitHub(Forge):
    def __init__(self, remote_url: str, env: Mapping[str, str]) -> None:
        """`env` is the whole environment that gh gets."""
        self._api = Api(remote_url, env)

    async def check_access(self) -> str:
        found = await self._api.call("GET", "")
        name = found["full_name"]
        self._api.repository = name  # it may have been renamed or moved
        if found.get("archived"):
            raise UserError(f"{name} is archived", 'Unarchive it, or use land = "branch".')
        if not found.get("permissions", {"push": True})["push"]:  # an app's token is told no permissions
            raise UserError(
                f"gh's account may not write to {name}",
                f"Ask for write access, or change account: gh auth login --hostname {self._api.host}",
            )
        return f"{self._api.host}/{name}"

    async def find(self, branch: str) -> Pull | None:
        owner = self._api.repository.partition("/")[0]
        pulls = map(_pull, await self._api.pages("/pulls", head=f"{owner}:{branch}", state="all"))
        return max(pulls, key=lambda pull: (pull.state == "open", pull.number), default=None)

    async def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        # GitHub itself refuses a second request only if it has the same base.
        if (existing := await self.find(branch)) and existing.state == "open":
            return existing
        fields = {"head": branch, "base": base, "title": one_line(title, 250), "body": _cut(body, _MAX_BODY)}
        return _pull(await self._api.call("POST", "/pulls", fields))

    async def update(self, number: int, *, base: str | None = None, body: str | None = None) -> Pull:
        fields = {"base": base, "body": body and _cut(body, _MAX_BODY)}
        given = {name: value for name, value in fields.items() if value is not None}
        return _pull(await self._api.call("PATCH", f"/pulls/{number}", given))

    async def look(self, number: int) -> PullDetails:
        pull = _pull(await self._api.call("GET", f"/pulls/{number}"))
        if pull.state != "open":
            return PullDetails(**dict(pull))
        return PullDetails(**dict(pull), **await self._checks(pull.head), feedback=await self._feedback(number))

    async def merge(self, number: int, sha: str, method: MergeMethod) -> str | None:
        pull = _pull(await self._api.call("GET", f"/pulls/{number}"))
        if pull.state == "merged":
            return None
        # The API lets an administrator's token through branch protection without being asked to.
        if not pull.may_merge:
            return f"the forge says that the request is {'closed' if pull.state == 'closed' else pull.mergeability}"
        try:
            await self._api.call("PUT", f"/pulls/{number}/merge", {"sha": sha, "merge_method": method})
        except ForgeRefused as refusal:
            return refusal.words
        return None

    async def _checks(self, sha: str) -> dict[str, Any]:
        runs = await self._api.pages(f"/commits/{sha}/check-runs", "check_runs", filter="latest")
        statuses = await self._api.pages(f"/commits/{sha}/status", "statuses")
        finished = [run for run in runs if run["status"] == "completed"]
        failures = [await self._failed_run(run) for run in finished if run["conclusion"] not in _PASSING]
        failures += [
            FailedCheck(name=status["context"], summary=status["description"] or "", url=status["target_url"] or "")
            for status in statuses
            if status["state"] in ("failure", "error")
        ]
        if failures:
            return {"checks": "failed", "failures": failures}
        if len(finished) < len(runs) or any(status["state"] == "pending" for status in statuses):
            return {"checks": "pending"}
        return {"checks": "green" if runs or statuses else "none"}

    async def _failed_run(self, run: Any) -> FailedCheck:
        output = run["output"]
        lines = [run["conclusion"], output["title"], output["summary"], output["text"]]
        if output["annotations_count"]:  # all that GitHub Actions says outside its log
            notes = await self._api.pages(f"/check-runs/{run['id']}/annotations")
            lines += [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        summary = _cut("\n".join(filter(None, lines)), _MAX_SUMMARY)
        return FailedCheck(name=run["name"], summary=summary, url=run["html_url"] or "")

    async def _feedback(self, number: int) -> tuple[Feedback, ...]:
        reviews = [review for review in await self._api.pages(f"/pulls/{number}/reviews") if review["user"]]
        # A reviewer's later approval withdraws their earlier requests for changes.
        approved = {review["user"]["login"]: review["id"] for review in reviews if review["state"] == "APPROVED"}
        current = [review for review in reviews if review["id"] > approved.get(review["user"]["login"], 0)]
        found = {
            "change-request": [review for review in current if review["state"] == "CHANGES_REQUESTED"],
            "review": [review for review in current if review["state"] == "COMMENTED" and review["body"]],
            "inline": await self._api.pages(f"/pulls/{number}/comments"),
            "comment": await self._api.pages(f"/issues/{number}/comments"),
        }
        said = [_feedback(kind, item) for kind, items in found.items() for item in items if _by_a_person(item)]
        # Feedback becomes an agent's instructions, and anyone can comment on a public repository.
        writers = {author for author in {item.author for item in said} if await self._may_write(author)}
        return tuple(item for item in said if item.author in writers)

    async def _may_write(self, login: str) -> bool:
        try:
            found = await self._api.call("GET", f"/collaborators/{quote(login)}/permission")
        except ForgeRefused as refusal:
            if refusal.status == 404:
                return False
            raise
        return found["permission"] in ("admin", "write")  # the maintain role is reported as write


def _pull(data: Any) -> Pull:
    merged = bool(data["merged_at"])
    return Pull(
        number=data["number"],
        url=data["html_url"],
        state="merged" if merged else data["state"],
        head=data["head"]["sha"],
        base=data["base"]["ref"],
        merge_commit=data["merge_commit_sha"] if merged else None,  # until then, it names a trial merge
        mergeability="draft" if data.get("draft") else data.get("mergeable_state", "unknown"),
    )


def _by_a_person(item: Any) -> bool:
    return bool(item["user"]) and item["user"]["type"] == "User"


def _feedback(kind: Any, item: Any) -> Feedback:
    return Feedback(
        id=f"{kind}-{item['id']}",
        kind=kind,
        author=item["user"]["login"],
        text=item["body"] or "",
        url=item["html_url"],
        path=item.get("path"),
        line=item.get("line") or item.get("original_line"),
    )


def _cut(text: str, size: int) -> str:
    return text if len(text) <= size else text[:size] + "\n\n(cut short)"
