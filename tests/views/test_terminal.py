"""The live view, in a real pseudo-terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import termios

from rich.cells import cell_len

from tests.workshop import TFDFLOW, roadmap, until, wide
from tfdflow.model.text import printable

COLUMNS, ROWS = 80, 16
COLOUR = re.compile(r"\x1b\[(?:\d+;)*(?:3|9)\d[;m]")


class Terminal:
    def __init__(self, shop, *args, **env):
        self._screen, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (ROWS, COLUMNS))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        self.process = subprocess.Popen(
            [*TFDFLOW, *args], cwd=shop.repo, env=shop.env | {"TERM": "xterm"} | env, **pipes
        )
        os.close(theirs)
        shop.children.append(self.process)
        self._bytes = b""

    def read(self):
        try:
            while select.select([self._screen], [], [], 0)[0] and (more := os.read(self._screen, 65536)):
                self._bytes += more
        except OSError:  # Linux, once the other end is closed
            pass
        return self._bytes.decode(errors="replace")

    def wait_for(self, text):
        until(lambda: text in self.read(), self.read)

    def board_with(self, *texts):
        """A whole drawing of the board: each begins by erasing the one before."""

        def drawn():
            boards = map(printable, self.read().split("\x1b[2K")[:-1])
            return next((board for board in boards if all(text in board for text in texts)), None)

        return until(drawn, self.read).split("\n")

    def end(self):
        until(lambda: self.read() and self.process.poll() is not None, self.read)
        text = self.read()
        os.close(self._screen)
        return self.process.returncode, text


def test_the_live_view_fits_hundreds_of_tasks_and_shows_agents_words_as_text(workshop):
    text = roadmap(wide(300)).replace("Build part", "Build the 日本語 [bold]part " + "with a long name " * 5)
    shop = workshop(files={"docs/roadmap.md": text}, limits={"tasks": 10})
    said = r"\033[2J\033]0;a title\007Reading 日本語 [red]files" + " and more" * 20
    shop.on(task="1.1.10", times=1, hold="crash", exit=3)
    shop.on(phase="plan", shell=f"printf '{said}\\n'", hold="plans")
    coloured = Terminal(shop, "run", "--config", shop.config_file)
    board = coloured.board_with("0/300", "10 working", "Reading 日本語 [red]files", "and 2 more at work")
    assert len(board) < ROWS
    assert max(map(cell_len, board)) == COLUMNS

    plain = Terminal(shop, "status", "--watch", NO_COLOR="1")
    plain.board_with("0/300", "Reading")
    shop.release("crash")
    plain.wait_for("1.1.10 plan: crash")
    coloured.process.send_signal(signal.SIGINT)
    coloured.wait_for("Ctrl-C again")
    plain.wait_for("operator: stop")
    coloured.process.send_signal(signal.SIGINT)
    (status, run_output), (watch_status, watch_output) = coloured.end(), plain.end()
    assert (status, watch_status) == (130, 0)
    assert COLOUR.search(run_output)
    assert not COLOUR.search(watch_output)
    for output in run_output, watch_output:
        assert "\x1b[2J" not in output
        assert "a title" not in output
        summary = printable(output[output.rindex("Run 2") :])
        assert "stopped by the operator" in summary
        assert "Go on with:  tfdflow resume" in summary
        assert max(map(cell_len, summary.split("\n"))) <= COLUMNS
