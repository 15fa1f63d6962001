"""An agent and a gate that sleep and then follow a task's script: `stand_in.py agent|gate FOLDER`."""

import glob
import json
import os
import sys
import time

KIND, FOLDER = sys.argv[1:3]
TASK, NODE, ITEM = (os.environ.get(f"TFDFLOW_{name}", "") for name in ("TASK", "NODE", "ITEM"))


def read(name):
    with open(f"{FOLDER}/{name}.json") as file:
        return json.load(file)


def write(name):
    os.makedirs(f"src/{TASK}", exist_ok=True)
    with open(f"src/{TASK}/{name}", "w") as file:
        file.write(f"{TASK} {name}\n")


def review(seconds, refuses):
    time.sleep(seconds)
    findings = [{"severity": "major", "text": "Handle the empty case."}] * refuses
    return {"verdict": "revise" if refuses else "pass", "findings": findings}


def plan(script):
    drafts = sum(os.path.exists(f"{FOLDER}/{TASK}.plan-{n}") for n in range(len(script["drafts"])))
    if NODE == "design-review":
        return review(script["drafts"][drafts - 1]["review"], drafts < len(script["drafts"]))
    os.mkdir(f"{FOLDER}/{TASK}.plan-{drafts}")
    time.sleep(script["drafts"][drafts]["plan"])
    items = [{"id": item, "title": f"Part {item}", "writes": [f"src/{TASK}/{item}"]} for item in script["items"]]
    for before, item in zip(items, [] if script["independent"] else items[1:], strict=False):
        item["needs"] = [before["id"]]
    return {"summary": f"The plan for {TASK}", "items": items}


def build(script):
    fixes = len(glob.glob(f"src/{TASK}/fix-*"))
    if NODE != "build":
        return review(*script["attempts"][fixes]["reviews"][NODE])
    fixes += ITEM == "fix"
    attempt = script["attempts"][fixes]
    time.sleep(attempt["fix"] if ITEM == "fix" else script["items"][ITEM])
    write(f"fix-{fixes}" if ITEM == "fix" else ITEM)
    if ITEM in ("fix", list(script["items"])[-1]):
        for fault in glob.glob(f"src/{TASK}/RED-*"):
            os.remove(fault)
        if attempt["red"]:
            write(attempt["red"])
    return {"summary": "Built"}


def audit(script):
    time.sleep(script["audit"])
    return {"summary": "Nothing found", "proposals": []}


began = time.time()
if KIND == "gate":
    time.sleep(read("gate"))
    print(*glob.glob("src/*/RED-named"))
    sys.exit(bool(glob.glob("src/*/RED-*")))
prompt = sys.stdin.buffer.read()
print(json.dumps({"plan": plan, "design-review": plan, "audit": audit}.get(NODE, build)(read(TASK))))
with open(f"{FOLDER}/calls.jsonl", "a") as log:
    log.write(json.dumps({"task": TASK, "node": NODE, "item": ITEM, "began": began, "prompt": len(prompt)}) + "\n")
