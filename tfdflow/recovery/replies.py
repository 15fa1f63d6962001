"""What an assessor answers."""

from tfdflow.model.replies import Classification, Reply


class Assessment(Reply):
    classification: Classification
    reason: str
