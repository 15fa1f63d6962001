"""The integrate phase for `land = "pr"`."""
