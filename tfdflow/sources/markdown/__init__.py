"""Roadmaps: Markdown task lists, read as a graph and edited without disturbing a byte."""

from tfdflow.sources.markdown.following import Followed, follow, with_tick, without_ticks
from tfdflow.sources.markdown.outline import MAX_BYTES
from tfdflow.sources.markdown.roadmap import Roadmap, parse_roadmap
from tfdflow.sources.markdown.task import Form, Problem, RoadmapTask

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
