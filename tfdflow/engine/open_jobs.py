"""The jobs that may be running for a run, whether or not it has a coordinator."""

from tfdflow.gates.runner import jobs_of_gate
from tfdflow.sidecar.stored_run import StoredRun


def open_jobs(stored: StoredRun) -> list[str]:
    """Those of tasks and of gates that the journal shows as started and not finished."""
    jobs = [started.job for state in stored.states.values() for started in state.open_jobs.values()]
    for gate in stored.journal.open_gates():
        jobs += jobs_of_gate(stored.settings.config, gate.job)
    return jobs
