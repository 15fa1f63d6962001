"""Pure decisions, from state to actions. Nothing here reads a clock, a file or a repository."""
