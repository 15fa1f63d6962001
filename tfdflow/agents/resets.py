"""When a provider says that a limit ends."""

import re
from datetime import datetime, timedelta

_SECONDS = frozendict(ms=0.001, s=1, m=60, h=3600, d=86400)
_PART = r"(\d{1,7}(?:\.\d+)?) ?(ms|[smhd])[a-z]*"
_WAIT = re.compile(rf"(?:again|retry|resets?) (?:in|after) ((?:{_PART}(?:,| and)? ?)+)", re.I)
_CLOCK = re.compile(r"again at (?:(\w{3} \d\d?)\w\w, (\d{4}) )?(\d\d?:\d\d [AP]M)", re.I)


def stated_reset(text: str, now: float) -> float | None:
    """Reads "retry in 1h5m", "try again at 6:25 PM" and "try again at Jan 5th, 2027 6:25 PM", in local time."""
    if wait := _WAIT.search(text):
        return now + sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, wait[1].lower()))
    if not (clock := _CLOCK.search(text)):
        return None
    today = datetime.fromtimestamp(now)
    day = f"{clock[1]} {clock[2]}" if clock[1] else today.strftime("%b %d %Y")
    try:
        # The seconds are cut off, so wait for the end of that minute.
        reset = datetime.strptime(f"{day} {clock[3]}", "%b %d %Y %I:%M %p") + timedelta(minutes=1)
    except ValueError:
        return None
    if reset < today and not clock[1]:  # a time without a date that has passed today means tomorrow
        reset += timedelta(days=1)
    return reset.timestamp()
