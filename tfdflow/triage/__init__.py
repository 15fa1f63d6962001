"""Follow-up work that reviews and audits propose, from the proposal to a new task."""
