"""The command line: parse, call, render. Commands import lazily, to keep start-up short."""
