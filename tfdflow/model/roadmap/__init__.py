"""Roadmaps: Markdown task lists, read as a graph and edited without disturbing a byte."""

from tfdflow.model.roadmap.following import Followed, follow, with_tick, without_ticks
from tfdflow.model.roadmap.outline import MAX_BYTES
from tfdflow.model.roadmap.roadmap import Roadmap, parse_roadmap
from tfdflow.model.roadmap.task import Form, Problem, RoadmapTask

__all__ = [
    "MAX_BYTES",
    "Followed",
    "Form",
    "Problem",
    "Roadmap",
    "RoadmapTask",
    "follow",
    "parse_roadmap",
    "with_tick",
    "without_ticks",
]
