"""The places that tasks come from, behind one protocol."""
