"""Team profiles, proposals and their confirmation."""
