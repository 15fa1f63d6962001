"""A scripted model on loopback that speaks all four APIs."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.agents.apis import BY_PATH, Hang, Refuse, Reply, Say, Shell


@dataclass
class Request:
    model: str
    body: dict

    @property
    def text(self):
        return json.dumps(self.body)


class Model:
    """`script` maps a request to a step. `play` sets one that goes through a list and repeats the last step."""

    def __init__(self):
        self.url = ""
        self.requests = []
        self.answers_as = None
        self.closing = threading.Event()
        self.script = lambda request: Say("Nothing is scripted.")
        self.probes = set()

    def step(self, request):
        """The write probe is answered apart from the script."""
        if probe := re.search(r"Replace the contents of (?P<file>\S+) with the word (?P<word>\w+)", request.text):
            if probe["word"] in self.probes:
                return Reply({"summary": "Replaced."})
            self.probes.add(probe["word"])
            return Shell(f"echo {probe['word']} > {probe['file']}")
        self.requests.append(request)
        return self.script(request)

    def play(self, *steps):
        waiting = list(steps)
        self.requests.clear()
        self.script = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def respond(self, status, content_type, body, headers=()):
        self.send_response(status)
        for name, value in {"content-type": content_type, "content-length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(handler, host="127.0.0.1"):
    """Yields the server's port."""
    with ThreadingHTTPServer((host, 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def scripted_model():
    model = Model()

    class Handler(Quiet):
        def do_POST(self):
            data = self.rfile.read(int(self.headers["content-length"]))
            path = self.path.partition("?")[0]
            api = next((api for ending, api in BY_PATH.items() if path.endswith(ending)), None)
            if api is None:
                return self.respond(404, "application/json", b"{}")
            body = json.loads(data)
            request = Request(body.get("model") or re.search(r"models/(.*):", path)[1], body)
            step = model.step(request)
            if isinstance(step, Hang):
                return model.closing.wait()
            if isinstance(step, Refuse):
                error = {"error": {"code": step.status if "model" not in body else None, "message": step.message}}
                error["error"] |= step.details
                return self.respond(step.status, "application/json", json.dumps(error).encode(), step.headers)
            name = model.answers_as or request.model
            stream = "".join(map(_server_sent, api(step, name)))
            return self.respond(200, "text/event-stream", stream.encode(), {"openai-model": name})

    with serving(Handler) as port:
        model.url = f"http://127.0.0.1:{port}"
        try:
            yield model
        finally:
            model.closing.set()


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
