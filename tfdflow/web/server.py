"""The dashboard's routes. Pages are drawn whole on the server; the event stream only says when to ask again."""

import secrets
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import anyio
import uvicorn
from anyio.to_thread import run_sync
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from tfdflow.model.errors import UserError
from tfdflow.recovery.orders import live_runs
from tfdflow.sidecar import journal, runs
from tfdflow.sidecar.database import Database
from tfdflow.sidecar.layout import Sidecar
from tfdflow.sidecar.stored_run import StoredRun
from tfdflow.views.history import History
from tfdflow.views.run_view import RunView
from tfdflow.views.runs import list_facts
from tfdflow.views.task_view import TaskView, job_facts
from tfdflow.web.actions import Action, perform
from tfdflow.web.guard import Guard
from tfdflow.web.pages import Links, Listing, render

POLL_SECONDS = 0.4
LIVE_SECONDS = 2
"""While a run is going, clocks and agents' output move without any event."""
KEPT_HISTORIES = 4
_PAGES = frozendict(
    {
        "/": "overview",
        "/runs": "runs",
        "/runs/{run}": "overview",
        "/runs/{run}/tasks": "tasks",
        "/runs/{run}/timeline": "timeline",
        "/runs/{run}/retrospective": "retrospective",
        "/runs/{run}/notes": "notes",
        "/runs/{run}/tasks/{task:path}": "task",
        "/runs/{run}/jobs/{job:path}": "job",
    }
)
"""The template for each path."""


def serve(sidecar: Sidecar, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = f"cannot listen on port {port}: {(error.strerror or '').partition(' (')[0]}"
        raise UserError(cause, "Give another --port, or none for any free one.") from None
    token = secrets.token_urlsafe(24)
    dashboard = Dashboard(sidecar, f"/{token}", lambda: server.should_exit)
    app = Guard(dashboard.app(), token)
    # No access log, as every path holds the token.
    config = uvicorn.Config(app, log_level="error", access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server: uvicorn.Server = uvicorn.Server(config)
    announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
    server.run([listener])


class Dashboard:
    def __init__(self, sidecar: Sidecar, root: str, is_closing: Callable[[], bool]) -> None:
        self._sidecar = sidecar
        self._root = root
        self._is_closing = is_closing
        self._histories: dict[str, History] = {}
        """Of the runs that were viewed last, the most recent at the end."""
        self._drawing = threading.Lock()
        """Pages are drawn in threads, and drawing one changes its run's history."""

    def app(self) -> Starlette:
        routes = [
            *(Route(path, partial(self._page, page)) for path, page in _PAGES.items()),
            Route("/runs/{run}/actions", self._act, methods=["POST"]),
            Route("/events", self._events),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ]
        return Starlette(routes=[Mount(self._root, routes=routes)])

    def _database(self) -> closing[Database]:
        """A connection serves only the thread that opened it, so each request has its own."""
        return closing(Database(self._sidecar))

    def _page(self, page: str, request: Request) -> Response:
        with self._drawing, self._database() as database:
            try:
                return HTMLResponse(self._draw(database, page, request))
            except UserError as error:
                return HTMLResponse(render("missing", self._sidecar, Links(self._root), error=error), 404)

    def _draw(self, database: Database, page: str, request: Request) -> str:
        asked = request.path_params
        found = runs.find(database, asked.get("run"))
        if page == "runs" or not found:
            return render("runs", self._sidecar, Links(self._root), runs=list_facts(database))
        run = RunView(database, found, self._histories.pop(found.id, None))
        self._histories[run.id] = run.history
        if len(self._histories) > KEPT_HISTORIES:
            del self._histories[next(iter(self._histories))]
        others = [other.id for other in runs.unfinished(database) if other.id != run.id]
        facts = {"run": run, "unfinished": others, "listing": Listing.of(request.query_params)}
        if page == "task":
            facts["task"] = TaskView(run, StoredRun(database, run.id), asked["task"])
        elif page == "job":
            facts |= job_facts(run, f"{run.id}/{asked['job']}")
        return render(page, self._sidecar, Links(self._root, run.id), **facts)

    async def _act(self, request: Request) -> Response:
        def act(action: Action) -> str:
            with self._database() as database:
                run = runs.named(database, request.path_params["run"])
                return perform(database, run.id, action)

        try:
            action = Action.model_validate_json(await request.body())
            return PlainTextResponse(await run_sync(act, action))
        except ValidationError:
            return PlainTextResponse("That is not an action. Reload the page.", 400)
        except UserError as error:
            return PlainTextResponse(str(error), 409)

    async def _events(self, request: Request) -> Response:
        async def changes() -> AsyncIterator[str]:
            seen = None
            while not self._is_closing():
                version = await run_sync(self._version)
                if version != seen:
                    seen = version
                    yield "data: changed\n\n"
                await anyio.sleep(POLL_SECONDS)

        return StreamingResponse(changes(), media_type="text/event-stream")

    def _version(self) -> object:
        """A value that changes whenever a page may have changed."""
        with self._database() as database:
            live = live_runs(database)
            tick = time.time() // LIVE_SECONDS if live else None
            return journal.end(database), live, tick
