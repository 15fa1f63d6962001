"""A job's output stays on its worker. The end of it comes with the outcome, and the rest when someone asks."""

import base64
import os
from dataclasses import replace
from pathlib import Path

from tfdflow.jobs.local import OUTCOME
from tfdflow.jobs.secrets import Secrets
from tfdflow.jobs.temporal.cluster import Cluster, Unanswered
from tfdflow.jobs.temporal.messages import READ, OutputChunk, ReadRequest
from tfdflow.jobs.temporal.placement import Placement
from tfdflow.model.errors import UserError
from tfdflow.sidecar.files import tail
from tfdflow.sidecar.layout import Sidecar

TAIL_BYTES = 32_000
CHUNK_BYTES = 360_000


def sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for kind in ("out", "err", "kind") for file in folder.glob(f"[a-z]*.{kind}")}


def tails(folder: Path) -> tuple[dict[str, str], bool]:
    """The end of each file, and whether that is all of them."""
    found = sizes(folder)
    texts = {name: tail(folder / name, TAIL_BYTES) for name in found}
    cut = [name for name, size in found.items() if size > TAIL_BYTES]
    marked = {name: f"… the first {found[name] - TAIL_BYTES} bytes are on the worker\n{texts[name]}" for name in cut}
    return texts | marked, not cut


def read_chunk(folder: Path, request: ReadRequest, secrets: Secrets) -> OutputChunk:
    """A running job's files are not masked yet. A margin is read on each side, as a secret may span two chunks."""
    if not request.file:
        return OutputChunk(sizes=sizes(folder))
    margin = max(map(len, secrets.values), default=0)
    before = min(margin, request.offset)
    with (folder / request.file).open("rb") as file:
        data = secrets.mask(os.pread(file.fileno(), before + CHUNK_BYTES + margin, request.offset - before))
    return OutputChunk(sizes={}, data=base64.b64encode(data[before : before + CHUNK_BYTES]).decode())


async def fetch(cluster: Cluster, sidecar: Sidecar, placement: Placement) -> None:
    """Bring all that the job has written so far into its folder here."""

    async def read(file: str | None = None, offset: int = 0) -> OutputChunk:
        request = ReadRequest(job=placement.id, file=file, offset=offset)
        try:
            return OutputChunk.model_validate(await cluster.ask(placement.worker, READ, request))
        except Unanswered:
            raise UserError(f"the worker {placement.worker}, which has it, does not answer") from None

    folder = sidecar.job(placement.job)
    finished = (folder / OUTCOME).exists()  # checked first, or a job that ends meanwhile would pass for fetched in full
    found = (await read()).sizes
    if finished and not found:
        raise UserError(f"the worker {placement.worker} no longer has it")
    for name, size in found.items():
        draft = folder / f".{name}.{os.getpid()}"
        try:
            with draft.open("wb") as copy:
                for offset in range(0, size, CHUNK_BYTES):
                    copy.write(base64.b64decode((await read(name, offset)).data))
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)
    if finished:
        replace(placement, output_is_here=True).save(sidecar)
