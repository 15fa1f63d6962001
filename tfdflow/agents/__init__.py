"""One adapter per agent CLI: a call becomes a command, and its output a reply or a fault."""
