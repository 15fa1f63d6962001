"""Roadmaps: Markdown task lists, read as a graph and edited without disturbing a byte."""
