"""The connection to the Temporal server, and calls to a worker that ride out the server's restart."""

import asyncio
import logging
import os
import time
import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import anyio
from temporalio import exceptions
from temporalio.api.enums.v1 import DescribeTaskQueueMode, TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import (
    DescribeNamespaceRequest,
    DescribeTaskQueueRequest,
    DescribeTaskQueueResponse,
)
from temporalio.client import ActivityFailureError, ActivityHandle, Client, TLSConfig
from temporalio.common import ActivityIDConflictPolicy, ActivityIDReusePolicy, RetryPolicy
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RetryConfig, RPCError, RPCStatusCode

from tfdflow.jobs.temporal.messages import DECLINED, END, HELLO, RUN, EndRequest, JobReport, JobRequest, WorkerInfo
from tfdflow.jobs.temporal.transfer import project_of
from tfdflow.model.base import Data
from tfdflow.model.config import ExecutorConfig
from tfdflow.model.errors import UserError
from tfdflow.model.text import one_line
from tfdflow.sidecar.files import read_text

CONNECT_SECONDS = 15
_NO_DEADLINE = timedelta(days=30)
"""Temporal requires a deadline, but the guardian enforces the job's real one."""
_ONCE = RetryPolicy(maximum_attempts=1)
_REFUSALS = (
    RPCStatusCode.UNAUTHENTICATED,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.UNIMPLEMENTED,
)


class Unanswered(Exception):
    """The worker is silent, or it declined, or the server has forgotten the call."""


class Cluster:
    def __init__(self, client: Client, settings: ExecutorConfig, remote: str) -> None:
        self.client = client
        self.settings = settings
        self.project = settings.queue or project_of(remote)
        self.lobby = f"tfdflow/{self.project}"
        """Nothing is sent to the lobby. Workers poll it so that the server lists them."""
        self._heartbeat = timedelta(seconds=settings.heartbeat_seconds)
        self._down_since: float | None = None

    @classmethod
    async def connect(cls, settings: ExecutorConfig, remote: str) -> Cluster:
        assert settings.temporal
        logging.getLogger("temporalio").setLevel(logging.CRITICAL)  # its failures are reported in our own words
        api_key, tls = _credentials(settings)
        server = f"the Temporal server at {settings.temporal}"
        try:
            with anyio.fail_after(CONNECT_SECONDS):
                client = await Client.connect(
                    settings.temporal,
                    namespace=settings.namespace,
                    api_key=api_key,
                    tls=tls,
                    retry_config=RetryConfig(max_interval_millis=1000, max_elapsed_time_millis=3000),
                    runtime=Runtime(telemetry=TelemetryConfig(logging=None), worker_heartbeat_interval=None),
                )
                request = DescribeNamespaceRequest(namespace=settings.namespace)
                namespace = await client.workflow_service.describe_namespace(request, retry=True)
        except RPCError as error:
            fix = "Check the namespace, and that the API key or certificate may use it."
            raise UserError(f"{server} refuses the namespace '{settings.namespace}': {error}", fix) from None
        except (RuntimeError, ValueError, TimeoutError) as error:
            words = one_line(str(error), 300) or f"no answer in {CONNECT_SECONDS} s"
            raise UserError(f"cannot reach {server}: {words}", "Start it, or check its address and TLS.") from None
        if not namespace.namespace_info.capabilities.standalone_activities:
            fix = "Use Temporal Server 1.31 or later, with `activity.enableStandalone` set in its dynamic config."
            raise UserError(f"{server} has no standalone activities in the namespace '{settings.namespace}'", fix)
        return cls(client, settings, remote)

    def queue_of(self, worker: str) -> str:
        return f"{self.lobby}/{worker}"

    async def listed(self) -> set[str]:
        """The workers that have polled in the last few minutes. Some may have died since."""

        async def describe(**question: Any) -> DescribeTaskQueueResponse:
            queue = TaskQueue(name=self.lobby)
            request = DescribeTaskQueueRequest(namespace=self.client.namespace, task_queue=queue, **question)
            return await self._retrying(lambda: self.client.workflow_service.describe_task_queue(request))

        # The plain answer is fresh, but covers one of the queue's partitions. The other covers all, from a cache.
        kind = TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY
        plain = await describe(task_queue_type=kind)
        mode = DescribeTaskQueueMode.DESCRIBE_TASK_QUEUE_MODE_ENHANCED
        whole = await describe(api_mode=mode, task_queue_types=[kind], report_pollers=True)
        lists = [info.pollers for version in whole.versions_info.values() for info in version.types_info.values()]
        return {poller.identity for pollers in (plain.pollers, *lists) for poller in pollers}

    async def hello(self, worker: str) -> WorkerInfo | None:
        with suppress(Unanswered):
            return WorkerInfo.model_validate(await self.ask(worker, HELLO, Data()))
        return None

    async def ask(self, worker: str, activity: str, question: Data) -> Any:
        name = f"{activity}/{uuid.uuid4().hex}"
        options = {"schedule_to_close_timeout": self._heartbeat, "retry_policy": _ONCE}
        return await self._answer(worker, lambda: self._start(worker, activity, question, name, options))

    async def run(self, worker: str, request: JobRequest) -> JobReport:
        """Start the activity, join it if it runs, or take its result if it has one. Only a failed one starts anew."""
        options = {
            "schedule_to_start_timeout": self._heartbeat,
            "heartbeat_timeout": self._heartbeat,
            "start_to_close_timeout": _NO_DEADLINE,
            "retry_policy": _ONCE,
        }
        answer = await self._answer(worker, lambda: self._start(worker, RUN, request, request.job.id, options))
        return JobReport.model_validate(answer)

    async def wait(self, worker: str, job: str) -> None:
        async def handle() -> ActivityHandle[Any]:
            return self.client.get_activity_handle(job)

        with suppress(Unanswered):
            await self._answer(worker, handle)

    async def end(self, worker: str, request: EndRequest) -> str:
        """Tell a worker to end a job. The request is kept for a worker that is away. Returns an id to `wait` for."""
        name = f"{END}/{uuid.uuid4().hex}"
        options = {"schedule_to_close_timeout": _NO_DEADLINE, "start_to_close_timeout": 4 * self._heartbeat}
        await self._retrying(lambda: self._start(worker, END, request, name, options))
        return name

    async def _start(
        self, worker: str, activity: str, message: Data, name: str, options: dict[str, Any]
    ) -> ActivityHandle[Any]:
        try:
            handle: ActivityHandle[Any] = await self.client.start_activity(
                activity,
                message.model_dump(),
                id=name,
                task_queue=self.queue_of(worker),
                id_conflict_policy=ActivityIDConflictPolicy.USE_EXISTING,
                id_reuse_policy=ActivityIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY,
                **options,
            )
        except exceptions.ActivityAlreadyStartedError:
            handle = self.client.get_activity_handle(name)
        self._down_since = None
        return handle

    async def _answer(self, worker: str, start: Callable[[], Awaitable[ActivityHandle[Any]]]) -> Any:
        async def call() -> Any:
            handle = await start()
            try:
                return await handle.result()
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise Unanswered from None
                raise
            except asyncio.CancelledError as error:
                # The SDK reports a call that the server cut short as a cancellation, with the RPCError as its cause.
                if isinstance(error.__cause__, RPCError):
                    raise error.__cause__ from None
                raise

        try:
            return await self._retrying(call)
        except ActivityFailureError as error:
            cause = error.cause
            if not isinstance(cause, exceptions.ApplicationError) or cause.type in (DECLINED, "WorkerShutdown"):
                raise Unanswered from None
            fix = "Mend that worker, or stop it so that its jobs go elsewhere. Then run `tfdflow resume`."
            raise UserError(f"on the worker {worker}: {cause.message}", fix) from None

    async def _retrying[T](self, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                result = await call()
            except RPCError as error:
                self._down_since = self._down_since or time.monotonic()
                if error.status in _REFUSALS or time.monotonic() - self._down_since > self.settings.wait_seconds:
                    cause = f"the Temporal server at {self.settings.temporal} fails: {one_line(str(error), 300)}"
                    raise UserError(cause, "Jobs go on meanwhile. Mend that, then run `tfdflow resume`.") from None
                await anyio.sleep(0.5)
            else:
                self._down_since = None
                return result


def _credentials(settings: ExecutorConfig) -> tuple[str | None, TLSConfig | bool]:
    api_key = None
    if settings.api_key_env and not (api_key := os.environ.get(settings.api_key_env)):
        raise UserError(f"{settings.api_key_env} is not set", "Put the Temporal API key in that variable.")
    ca = _read_pem(settings.tls_ca)
    cert = _read_pem(settings.tls_cert)
    key = _read_pem(settings.tls_key)
    if settings.tls or api_key or ca or cert:
        return api_key, TLSConfig(server_root_ca_cert=ca, client_cert=cert, client_private_key=key)
    return api_key, False


def _read_pem(file: str | None) -> bytes | None:
    return read_text(Path(file).expanduser()).encode() if file else None
