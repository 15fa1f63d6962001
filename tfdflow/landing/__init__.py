"""The landing queue and the targets that it advances."""
