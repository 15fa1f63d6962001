"""REST calls to one repository on GitHub, made by `gh api` so that gh's login and settings apply."""

import itertools
import json
import re
import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import anyio

from tfdflow.forges.forge import ForgeRefused, ForgeUnavailable, RateLimited
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line

CALL_SECONDS = 120
PAGE_SIZE = 100
_REMOTE = re.compile(
    r"(?:(?:https?|ssh|git|git\+ssh)://(?:[^/]*@)?(?P<url>[\w.-]+)(?::\d+)?/|(?:[^/@:]+@)?(?P<scp>[\w.-]+):/?)"
    r"(?P<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_GH_REPO = re.compile(r"(?:([\w.-]+)/)?([\w.-]+/[\w.-]+)")
_CHANGE_THE_OUTPUT = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG")
_NOT_LOGGED_IN = 4  # gh's exit status


@dataclass(frozen=True)
class _Response:
    status: int
    headers: dict[str, str]
    body: str


def locate(remote_url: str, env: Mapping[str, str]) -> tuple[str, str]:
    """The host and `owner/name`. GH_REPO can stand in for a mirror or an ssh alias, but not redirect a forge URL."""
    remote = _REMOTE.fullmatch(remote_url)
    named = _GH_REPO.fullmatch(env.get("GH_REPO", ""))
    if named and (not remote or (named[1] and named[2] == remote["name"])):
        return named[1] or env.get("GH_HOST") or "github.com", named[2]
    if not remote:
        raise UserError(
            'land = "pr" needs a GitHub repository, and the URL of the remote does not name one',
            'Set GH_REPO=[HOST/]OWNER/NAME, or use land = "branch" or "push".',
        )
    host = (remote["url"] or remote["scp"]).lower()
    if host.endswith(".github.com"):
        host = "github.com"
    return host, remote["name"]


class Api:
    def __init__(self, remote_url: str, env: Mapping[str, str]) -> None:
        self.host, self.repository = locate(remote_url, env)
        self._env = {name: value for name, value in env.items() if name not in _CHANGE_THE_OUTPUT}
        self._env |= {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}
        # Polling would use up the hourly limit, but an answer of "not modified" does not count against it.
        self._last: dict[str, _Response] = {}

    async def call(self, method: str, path: str, body: Mapping[str, str] | None = None) -> Any:
        """`path` is below the repository, such as "/pulls"."""
        return self._data(await self._request(method, path, body))

    async def pages(self, path: str, key: str | None = None, **query: str) -> list[Any]:
        """Every item of a list, which some endpoints wrap in an object under `key`."""
        items: list[Any] = []
        for page in itertools.count(1):
            response = await self._request("GET", f"{path}?{urlencode({**query, 'per_page': PAGE_SIZE, 'page': page})}")
            batch = self._data(response)[key] if key else self._data(response)
            items += batch
            # The links of a cached page may be out of date, so a full page is always followed by another request.
            if len(batch) != PAGE_SIZE and 'rel="next"' not in response.headers.get("link", ""):
                break
        return items

    def _data(self, response: _Response) -> Any:
        try:
            return json.loads(response.body)
        except ValueError:
            raise ForgeUnavailable(f"{self.host} did not answer with JSON: {one_line(response.body)}") from None

    async def _request(self, method: str, path: str, body: Mapping[str, str] | None = None) -> _Response:
        endpoint = f"repos/{self.repository}{path}"
        last = self._last.get(endpoint) if method == "GET" else None
        arguments = ["--hostname", self.host, "--include", "--method", method, endpoint]
        if last:
            arguments += ["--header", f"If-None-Match: {last.headers['etag']}"]
        stdin = None
        if body:
            arguments += ["--input", "-"]
            stdin = json.dumps(body).encode()
        response = await self._gh_api(arguments, stdin)
        if last and response.status == 304:
            return _Response(last.status, last.headers | response.headers, last.body)
        if response.status >= 300:
            raise self._failure(response, f"{method} {endpoint}")
        if method == "GET" and "etag" in response.headers:
            self._last[endpoint] = response
        return response

    async def _gh_api(self, arguments: list[str], stdin: bytes | None) -> _Response:
        gh = shutil.which("gh", path=self._env.get("PATH"))
        if not gh:
            raise UserError('land = "pr" needs gh, the GitHub CLI', "Install it, then run: gh auth login")
        try:
            with anyio.fail_after(CALL_SECONDS):
                done = await anyio.run_process([gh, "api", *arguments], input=stdin, env=self._env, check=False)
        except TimeoutError:
            raise ForgeUnavailable(f"{self.host} did not answer in {CALL_SECONDS} s") from None
        if done.returncode == _NOT_LOGGED_IN:
            raise self._bad_login("gh is not logged in")
        head, _, body = done.stdout.decode(errors="replace").partition("\r\n\r\n")
        status = re.match(r"HTTP/\S+ (\d+)", head)
        if not status or (done.returncode and int(status[1]) < 300):
            raise ForgeUnavailable(f"gh cannot reach {self.host}: {one_line(done.stderr.decode(errors='replace'))}")
        headers = {name.lower(): value for name, value in re.findall(r"(?m)^([\w-]+): ([^\r\n]*)", head)}
        return _Response(int(status[1]), headers, body)

    def _failure(self, response: _Response, call: str) -> Exception:
        status = response.status
        headers = response.headers
        words = _words(response.body)
        if status == 401:
            return self._bad_login(words)
        if status in (403, 429):
            if headers.get("retry-after", "").isdigit():
                return RateLimited(time.time() + int(headers["retry-after"]))
            if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
                return RateLimited(int(headers["x-ratelimit-reset"]))
            if status == 429 or "rate limit" in words.lower():
                return RateLimited(time.time() + 60)  # what GitHub asks for when it names no time
        if status >= 500:
            return ForgeUnavailable(f"{self.host} answered {status}: {words}")
        fix = f"Check the repository's settings, and the account shown by `gh auth status --hostname {self.host}`."
        return ForgeRefused(f"{self.host} refused {call}: {words}", fix, status=status, words=words)

    def _bad_login(self, words: str) -> UserError:
        return UserError(f"cannot log in to {self.host}: {words}", f"Run: gh auth login --hostname {self.host}")


def _words(body: str) -> str:
    try:
        error = json.loads(body)
        details = [e.get("message") or json.dumps(e) if isinstance(e, dict) else e for e in error.get("errors", ())]
        return one_line("; ".join([error["message"], *details]), 1000)
    except ValueError, KeyError, AttributeError:
        return one_line(body)
