"""The dashboard: parse, call, render."""
