"""From a request to a run that is on record: choosing its tasks, and the checks before any money is spent."""
