"""A team's wiki: sources, pages and a hash-chained log."""
