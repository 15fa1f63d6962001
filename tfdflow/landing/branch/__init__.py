"""The local branch `tfdflow/<base>`, which is always the user's base plus the work that they have not taken yet."""
