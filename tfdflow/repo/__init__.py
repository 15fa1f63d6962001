"""Git: the sidecar's clone, the worktree pool, merges and refs."""
