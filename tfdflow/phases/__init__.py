"""What each of the six phases does with a step."""
