"""A durable workflow engine for coding agents."""
