"""How long to wait before trying again."""


def backoff(failures: int, *, first: float, longest: float) -> float:
    """The seconds to wait after this many failures in a row: `first` after one, then twice as long each time."""
    doublings = min(failures - 1, 64)  # more would overflow a float, and could not change the result
    return min(longest, first * 2.0**doublings)
