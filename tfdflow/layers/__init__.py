"""The layer lint: a lower layer may not import a higher one."""
