"""Landing through pull requests, for `land = "pr"`: the forge merges, and the host keeps each request up to date."""
