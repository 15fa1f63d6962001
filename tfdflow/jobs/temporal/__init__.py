"""Jobs on other machines, as Temporal standalone activities.

The coordinator chooses a worker for each job and sends it to that worker's own task queue. Queues shared by label would
be less code, but a worker could not then share its slots between labels, and nobody would know where to send a
cancellation, where to ask for a log, or whether anyone is there at all.
"""

from importlib.util import find_spec

from tfdflow.model.errors import UserError


def require_library() -> None:
    if not find_spec("temporalio"):
        raise UserError("workers need the Temporal library, which is an extra", "Install 'tfdflow[temporal]'.")
