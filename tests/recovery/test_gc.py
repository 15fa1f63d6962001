"""What `gc` reports. What it frees is in test_decisions.py."""

import os

from tfdflow.recovery.cleanup import size_of


def test_gc_counts_the_disk_that_comes_back(tmp_path):
    (folder := tmp_path / "worktree").mkdir()
    for file in (folder / "own", tmp_path / "cached", tmp_path / "beside"):
        file.write_bytes(os.urandom(100_000))
    (folder / "twice").hardlink_to(folder / "own")
    (folder / "from-a-cache").hardlink_to(tmp_path / "cached")
    with (folder / "sparse").open("wb") as file:
        file.truncate(10**9)
    assert 200_000 <= size_of(folder, tmp_path / "beside") < 250_000
