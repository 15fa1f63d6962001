"""The features that join a run. The engine knows none of them by name."""
