"""Which worker has a job: a file in the job's folder. A new coordinator re-attaches by it."""

import json
from dataclasses import asdict, dataclass

from tfdflow.sidecar.files import write_atomically
from tfdflow.sidecar.layout import Sidecar

_FILE = "placement.json"


@dataclass(frozen=True)
class Placement:
    job: str
    worker: str
    number: int = 1
    """It goes up each time the job is moved to another worker."""
    output_is_here: bool = False

    @property
    def id(self) -> str:
        """What Temporal and the worker call the job. A late result from an earlier worker has another id."""
        return f"{self.job}~{self.number}"

    def save(self, sidecar: Sidecar) -> None:
        folder = sidecar.job(self.job)
        write_atomically(folder / _FILE, json.dumps(asdict(self)), sync=True)
        write_atomically(folder / "worker", self.worker)  # for reports


def placement_of(sidecar: Sidecar, job: str) -> Placement | None:
    try:
        return Placement(**json.loads((sidecar.job(job) / _FILE).read_bytes()))
    except FileNotFoundError:
        return None
