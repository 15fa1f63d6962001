"""A real `tfdflow serve` beside a workshop, and ways to read what it answers."""

import json
from html.parser import HTMLParser
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlsplit

from tests.workshop import PATIENCE, plan

SIGNED_OFF = """
    plan: {phase: plan, role: planner}
    sign-off: {phase: review, role: operator, needs: [plan], revise: plan, when: {asked: sign-off}}
    build: {phase: implement, role: engineer, needs: [sign-off]}
    gate: {phase: gate, needs: [build], revise: build}
    review: {phase: review, role: code-reviewer, needs: [gate], revise: build, rounds: 1}
    integrate: {phase: integrate, needs: [review], revise: build}
"""
ASKS = plan("a", asks=["sign-off"])
MARKUP = "<img src=x onerror=alert(1)><script>alert(1)</script>\"'><b id=planted>"


def refusal(text):
    return {"verdict": "revise", "findings": [{"severity": "major", "text": text}]}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self._words = [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, **dict(attrs)})

    def handle_data(self, data):
        self._words.append(data)

    def values(self, attribute, **match):
        return [each[attribute] for each in self.elements if attribute in each and match.items() <= each.items()]


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict


class Served:
    def __init__(self, workshop):
        self.process = workshop.start("serve", "--json")
        workshop.wait_for_output(self.process, "\n")
        self.url = json.loads(self.process.output.read_text())["url"]
        parts = urlsplit(self.url)
        self.host, self.port, self.root = parts.netloc, parts.port, parts.path

    def open(self, path, body=None, **headers):
        """A path that does not start with a slash is under the token."""
        connection = HTTPConnection(self.host, timeout=PATIENCE)
        path = path if path.startswith("/") else self.root + path
        connection.request("GET" if body is None else "POST", path, body, headers | {"Connection": "close"})
        return connection.getresponse()

    def ask(self, path, body=None, **headers):
        with self.open(path, body, **headers) as response:
            return Answer(response.status, response.read().decode(), dict(response.getheaders()))

    def page(self, path=""):
        answer = self.ask(path)
        assert answer.status == 200, self.process.output.read_text()
        return Page(answer.text)

    def act(self, run, **action):
        return self.ask(f"runs/{run}/actions", json.dumps(action), Origin=f"http://{self.host}")
