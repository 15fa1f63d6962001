"""Figures for a blog post."""
