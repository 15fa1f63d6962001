"""The sites that host pull requests."""
