"""A scripted GitHub API on loopback, over a real bare repository, for the real `gh`.

gh speaks plain HTTP to the host `github.localhost`. `env` makes this server its proxy, so no call goes anywhere else.
"""

import hashlib
import itertools
import json
import os
import re
import shutil
import subprocess
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

REPOSITORY = "acme/shop"
WEB = f"http://github.localhost/{REPOSITORY}"
TOKEN = "dummy-token"
needs_gh = pytest.mark.skipif(not shutil.which("gh") and not os.environ.get("CI"), reason="gh is not installed")


class Answer(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.body, self.headers = status, {"message": message}, headers or {}


class ForgeServer:
    """Use as a context manager, and give `env` to whatever runs gh. `home` is a scratch folder for gh's own files."""

    def __init__(self, origin, home):
        self.origin = origin
        self.pulls = {}  # by number: head, base, title, body, state
        self.permissions = {"maintainer": "write"}
        self.may_push = True
        self.blocked = False  # by branch protection, which the token is entitled to bypass
        self.merge_methods = {"squash", "merge", "rebase"}
        self.page_size = 100
        self.faults = []  # Answers that the next calls get instead
        self.on_call = lambda method, path: None  # runs first, and may script more or raise an Answer
        self.calls = []  # (method, path, status)
        self._lists = defaultdict(list)
        self._ids = itertools.count(1)
        self._lock = threading.RLock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        proxy = f"http://127.0.0.1:{self._http.server_port}"
        self.env = {"GH_REPO": f"github.localhost/{REPOSITORY}", "GH_TOKEN": TOKEN, "GH_TELEMETRY": "false"}
        self.env |= {"GH_CONFIG_DIR": str(home), "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "none.invalid"}

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    # What CI and people do

    def check(self, sha, name, conclusion=None, summary=None, annotations=()):
        """Without a conclusion it is still running. It replaces an earlier run of that name."""
        output = {"title": None, "summary": summary, "text": None, "annotations_count": len(annotations)}
        status = "completed" if conclusion else "in_progress"
        run = self._put(
            f"/commits/{sha}/check-runs", "name", name=name, status=status, conclusion=conclusion, output=output
        )
        self._lists[f"/check-runs/{run['id']}/annotations"] = list(annotations)

    def status(self, sha, context, state, description=None):
        fields = {"context": context, "state": state, "description": description, "target_url": f"{WEB}/ci"}
        self._put(f"/commits/{sha}/status", "context", **fields)

    def review(self, number, login, state, body=""):
        self._put(f"/pulls/{number}/reviews", "id", user=_user(login), state=state, body=body)

    def comment(self, number, login, body, **place):
        """With `path` and `line`, an inline comment."""
        self._put(f"/{'pulls' if place else 'issues'}/{number}/comments", "id", user=_user(login), body=body, **place)

    def close(self, number):
        with self._lock:
            self.pulls[number] |= {"sha": self.head(number), "state": "closed"}

    def merge(self, number, method="squash"):
        with self._lock:
            pull, head = self.pulls[number], self.head(number)
            if not (tree := self._merged_tree(number)):
                raise Answer(405, "Pull Request is not mergeable")
            base = self._tip(pull["base"])
            parents = ["-p", base, *(["-p", head] if method == "merge" else [])]
            messages = self._git("log", "--reverse", "--format=%B", f"{base}..{head}")
            commit = self._git("commit-tree", tree, *parents, "-m", f"{pull['title']} (#{number})", "-m", messages)
            self._git("update-ref", f"refs/heads/{pull['base']}", commit, base)
            pull |= {"sha": head, "state": "closed", "merge_commit": commit}
            return commit

    def head(self, number):
        return self.pulls[number].get("sha") or self._tip(self.pulls[number]["head"])

    def _put(self, path, key, /, **fields):
        with self._lock:
            item = {"id": (number := next(self._ids)), "html_url": f"{WEB}/{number}", **fields}
            self._lists[path] = [*(other for other in self._lists[path] if other[key] != item[key]), item]
            return item

    # The repository

    def _git(self, *arguments):
        """The output, or None on failure."""
        identity = ["-c", "user.name=Forge", "-c", "user.email=forge@example.invalid"]
        done = subprocess.run(["git", "--git-dir", self.origin, *identity, *arguments], capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def _tip(self, branch):
        return self._git("rev-parse", "--verify", f"refs/heads/{branch}")

    def _merged_tree(self, number):
        return self._git("merge-tree", "--write-tree", f"refs/heads/{self.pulls[number]['base']}", self.head(number))

    # The API

    def answer(self, method, target, token, fields):
        url = urlsplit(target)
        path, query = url.path.removeprefix(f"/repos/{REPOSITORY}"), dict(parse_qsl(url.query))
        with self._lock:
            self.on_call(method, path)
            if self.faults:
                raise self.faults.pop(0)
            if token != TOKEN:
                raise Answer(401, "Bad credentials")
            data = self._route(method, path, query, fields)
        if not isinstance(data, list):
            return data, {}
        page, size = int(query.get("page", 1)), min(self.page_size, int(query.get("per_page", 30)))
        link = re.sub(r"\bpage=\d+", f"page={page + 1}", target)
        key = {"check-runs": "check_runs", "status": "statuses"}.get(path.rpartition("/")[2])
        items = data[(page - 1) * size : page * size]
        return {key: items} if key else items, {"Link": f'<{link}>; rel="next"'} if data[page * size :] else {}

    def _route(self, method, path, query, fields):
        match method, *(int(part) if part.isdigit() else part for part in path.split("/")[1:]):
            case ("GET",):
                return {"full_name": REPOSITORY, "archived": False, "permissions": {"push": self.may_push}}
            case "GET", "pulls":
                from_head = [n for n, pull in self.pulls.items() if query["head"] == f"acme:{pull['head']}"]
                return [
                    self._pull(n) for n in from_head if query.get("state", "open") in ("all", self.pulls[n]["state"])
                ]
            case "POST", "pulls":
                return self._open(fields)
            case "GET", "pulls", number if number in self.pulls:
                state = "dirty" if not self._merged_tree(number) else "blocked" if self.blocked else "clean"
                return self._pull(number) | {"mergeable_state": state}
            case "PATCH", "pulls", number:
                self.pulls[number] |= fields
                return self._pull(number)
            case "PUT", "pulls", number, "merge":
                if fields["merge_method"] not in self.merge_methods:
                    raise Answer(405, f"{fields['merge_method'].title()} merges are not allowed on this repository.")
                if fields["sha"] != self.head(number):
                    raise Answer(409, "Head branch was modified. Review and try the merge again.")
                return {"merged": True, "sha": self.merge(number, fields["merge_method"])}
            case "GET", "collaborators", login, "permission" if login in self.permissions:
                return {"permission": self.permissions[login]}
            case "GET", _, _, "check-runs" | "status" | "annotations" | "reviews" | "comments":
                return self._lists[path]
        raise Answer(404, "Not Found")

    def _open(self, fields):
        same = {"head": fields["head"], "base": fields["base"], "state": "open"}
        problems = {
            "no such branch": not (self._tip(fields["head"]) and self._tip(fields["base"])),
            "body is too long (maximum is 65536 characters)": len(fields["body"]) > 65536,
            "A pull request already exists": any(same.items() <= pull.items() for pull in self.pulls.values()),
        }
        if errors := [{"message": message} for message, found in problems.items() if found]:
            refusal = Answer(422, "Validation Failed")
            refusal.body["errors"] = errors
            raise refusal
        self.pulls[len(self.pulls) + 1] = fields | same
        return self._pull(len(self.pulls))

    def _pull(self, number):
        pull = self.pulls[number]
        return {
            "number": number,
            "html_url": f"{WEB}/pull/{number}",
            "state": pull["state"],
            "head": {"ref": pull["head"], "sha": self.head(number)},
            "base": {"ref": pull["base"]},
            "merged_at": "2025-01-01T00:00:00Z" if "merge_commit" in pull else None,
            "merge_commit_sha": pull.get("merge_commit", "f" * 40),
        }


def _user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        forge = self.server.forge
        fields = json.loads(self._body() or "{}")
        try:
            token = self.headers.get("Authorization", "").rpartition(" ")[2]
            status, (data, headers) = 200, forge.answer(self.command, self.path, token, fields)
        except Answer as answer:
            status, data, headers = answer.status, answer.body, answer.headers
        body = json.dumps(data).encode()
        tag = f'W/"{hashlib.sha256(body).hexdigest()}"'
        if status == 200 and self.headers.get("If-None-Match") == tag:
            status, body = 304, b""
        forge.calls.append((self.command, self.path.partition(REPOSITORY)[2] or self.path, status))
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            "ETag": tag,
            **headers,
        }.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_CONNECT = _serve

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def log_message(self, *_):
        pass
