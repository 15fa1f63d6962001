"""Status, notes, timeline and report, read from the journal."""
