"""A run's life: fold the journal, ask the rules, and carry out what they decide."""
