"""Roadmaps: Markdown task lists, read as a graph and edited without disturbing a byte."""

from tfdflow.model.roadmap.outline import MAX_BYTES
from tfdflow.model.roadmap.roadmap import Roadmap, parse_roadmap
from tfdflow.model.roadmap.task import Form, Problem, RoadmapTask

__all__ = ["MAX_BYTES", "Form", "Problem", "Roadmap", "RoadmapTask", "parse_roadmap"]
