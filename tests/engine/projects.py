"""Small repositories for the code that reads a checkout."""

import subprocess


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
    return root


def project(root, files):
    subprocess.run(["git", "init", "-q", "-b", "trunk", root], check=True)
    return write(root, files)
