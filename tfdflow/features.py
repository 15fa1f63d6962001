"""The features that join a run. The engine knows none of them by name, and a run loads only those that it can use."""

from tfdflow.engine.hooks import Features
from tfdflow.model.run_settings import RunSettings
from tfdflow.recovery.assessor import AssessingStep, Assessor
from tfdflow.triage.decisions import TriageSteps
from tfdflow.triage.proposals import Proposals
lazy from tfdflow.pull_requests.integrate import PullRequestSteps
lazy from tfdflow.teams.steps import TeamSteps
lazy from tfdflow.wiki.deliveries import Deliveries, RecordingSteps


def features_of(settings: RunSettings) -> Features:
    features = Features([AssessingStep(), TriageSteps()], [Proposals, Assessor])
    if any(workflow.replying("team") for workflow in settings.workflows.values()):
        features.step_hooks.extend([TeamSteps(), RecordingSteps()])
        features.run_hooks.insert(0, Deliveries)
    if settings.forge_merges:
        features.step_hooks.append(PullRequestSteps())
    return features
