"""Data and pure rules, with no I/O: config, workflow, roadmap, replies, events."""
