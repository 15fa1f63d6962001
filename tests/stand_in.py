"""The tests' side of `stand_in.sh`, the scripted agent and gate: writes its script and reads its log."""

import json
import os
from pathlib import Path
from shlex import quote

COMMAND = ["sh", str(Path(__file__).with_suffix(".sh"))]
NAMES = ("task", "phase", "node", "role", "item")
"""What a call is known by. tfdflow passes each as a variable."""


def _escaped(text):
    """For `printf %b`, since a shell's strings cannot hold NUL."""
    return text.replace("\\", r"\\").replace("\0", r"\0000")


class StandIn:
    def __init__(self, home):
        self.home, self.folder = home, home / "stand-in"
        self._rules, self._rows = [], []
        self.folder.mkdir()
        (self.folder / "script").touch()
        (self.folder / "log").touch()

    def add_rule(self, *, kind="agent", times=None, write=None, shell="", hold="", reply=None, exit="", **match):
        assert match.keys() <= set(NAMES), match
        conditions = [f'[ "$kind" = {kind} ]']
        conditions += [f'[ "$TFDFLOW_{name.upper()}" = {quote(value)} ]' for name, value in match.items()]
        if times:
            conditions.append(f"takes_a_turn {len(self._rules)} {times}")
        lines = [f"shell={quote(shell)} hold={quote(hold)} status={exit}"]
        if write is not None:
            writes = [f"write {quote(path)} {quote(_escaped(text))}" for path, text in write.items()]
            lines.append(f"write_files() {{ {'; '.join(writes) or ':'}; }}")
        if reply is not None:
            lines.append(f"reply={quote(reply if isinstance(reply, str) else json.dumps(reply))}")
        if hold and not self._pipe(hold).exists():
            os.mkfifo(self._pipe(hold))
        self._rules.append("\n".join([f"if {' && '.join(conditions)}; then", *lines, "return", "fi\n"]))
        draft = self.folder / "draft"
        draft.write_text("".join(self._rules))
        draft.replace(self.folder / "script")

    def _pipe(self, label):
        return self.folder / f"hold-{label}"

    def release(self, label):
        (self.home / f"released-{label}").touch()
        if self._pipe(label).exists():
            with self._pipe(label).open("r+b", buffering=0) as pipe:
                pipe.write(b"\n" * 512)  # each call that waits reads one line

    def log(self):
        """A row for the start of each call, and one for its end."""
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        self._rows += [self._row(line) for line in lines[len(self._rows) :]]
        return self._rows

    def _row(self, line):
        event, call, pid, kind, *names, tree, status = line.split("\t")
        row = {"event": event, "pid": int(pid), "kind": kind, **dict(zip(NAMES, names, strict=True))}

        def text(suffix):
            return (self.folder / f"{call}.{suffix}").read_text(errors="surrogateescape")

        if event == "start":
            row |= {"cwd": text("cwd").removesuffix("\n"), "args": text("args").splitlines()}
        match kind, event:
            case "agent", "start":
                row |= {"prompt": text("prompt"), "sees": sorted(text("sees").splitlines())}
            case "gate", "start":
                row |= {"tree": tree, "files": [path.removeprefix("./") for path in text("files").splitlines()]}
            case "gate", "end":
                row |= {"tree": tree, "green": status == "0"}
        return row
