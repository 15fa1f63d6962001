"""A team's wiki: immutable sources, cited pages and a hash-chained log, changed only by confirmed proposals."""
