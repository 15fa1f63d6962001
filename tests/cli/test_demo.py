import os
import subprocess
import sys

from tests.workshop import TFDFLOW


def test_the_demo_lands_everything_whatever_the_user_has_configured(tmp_path):
    home, folder = tmp_path / "home", tmp_path / "a café"
    (home / ".config/tfdflow").mkdir(parents=True)
    (home / ".config/tfdflow/config.toml").write_text('land = "push"\n')
    (home / ".gitconfig").write_text("[commit]\ngpgsign = true\n[user]\nuseConfigOnly = true\n")
    before, env = sorted(home.rglob("*")), {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}

    def run(*command, at=home):
        return subprocess.run(command, cwd=at, env=env, capture_output=True, text=True, timeout=120)

    done, repo = run(*TFDFLOW, "demo", folder), folder / "postfacts"
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("agent is scripted", "gate: revise", "code-review: revise", f"cd '{repo}'"):
        assert words in done.stdout
    assert sorted(home.rglob("*")) == before

    assert run("git", "merge", "--ff-only", "tfdflow/main", at=repo).returncode == 0
    assert "[ ]" not in (repo / "docs/roadmap.md").read_text()
    (home / "post.md").write_text("# Crème brûlée\nSugar, sugar.", encoding="utf-8")
    assert run(sys.executable, "-m", "postfacts", home / "post.md", at=repo).stdout.startswith("/creme-brulee: 1 min")

    again = run(*TFDFLOW, "demo", folder)
    assert again.returncode == 2 and "is not an empty folder" in again.stderr
