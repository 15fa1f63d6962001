"""The scheduler, next-step decisions, the run's lifecycle and operator commands."""
