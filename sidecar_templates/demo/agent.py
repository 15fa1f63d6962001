"""The demo's scripted agent. It calls no model: it copies prepared files from `edits/`, and gives prepared replies.

It is also the least that a command agent needs: the prompt on stdin, TFDFLOW_* variables, and JSON on stdout.
"""

import json
import os
import shutil
import sys
import time
from pathlib import Path

TASK, PHASE, ROLE, ITEM = (os.environ[f"TFDFLOW_{name}"] for name in ("TASK", "PHASE", "ROLE", "ITEM"))
EDITS = Path(__file__).parent / "edits" / TASK


def reply():
    if PHASE == "plan":
        return {
            "summary": "A scripted plan: one module and its test.",
            "items": [{"id": "work", "title": "Write the module and its test", "needs": [], "writes": []}],
        }
    if PHASE == "implement":
        shutil.copytree(EDITS / ITEM, ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
        return {"summary": "Scripted edits."}
    if PHASE == "audit":
        return {"summary": "A scripted audit.", "proposals": []}
    if (TASK, ROLE) == ("1.1.3", "code-reviewer") and "unicodedata" not in Path("postfacts/slug.py").read_text():
        text = 'Scripted finding: slug() drops accented letters, so "Crème" becomes "cr-me".'
        return {"verdict": "revise", "findings": [{"severity": "major", "text": text}]}
    return {"verdict": "pass", "findings": []}


sys.stdin.read()
print(f"I am a scripted agent, playing the {ROLE}.", flush=True)
time.sleep(0.3)  # long enough to see the tasks side by side
print(json.dumps(reply()))
