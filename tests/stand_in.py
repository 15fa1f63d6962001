"""A scripted agent and gate: `stand_in.py agent|gate FOLDER`. `Workshop` writes its script and reads its log."""

import json
import os
import sys
import time

KIND, FOLDER = sys.argv[1:3]
CALL = {name: os.environ.get(f"TFDFLOW_{name.upper()}", "") for name in ("task", "phase", "node", "role", "item")}
CALL["kind"] = KIND


def log(event, **facts):
    descriptor = os.open(f"{FOLDER}/calls.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    os.write(descriptor, json.dumps({"event": event, "pid": os.getpid(), **CALL, **facts}).encode() + b"\n")


def takes_a_turn(number, times):
    for turn in range(times):
        try:
            os.mkdir(f"{FOLDER}/turn-{number}-{turn}")
            return True
        except FileExistsError:
            continue
    return False


def chosen_rule():
    with open(f"{FOLDER}/script.json") as file:
        for number, rule in enumerate(json.load(file)):
            if rule["match"].items() <= CALL.items() and (not rule["times"] or takes_a_turn(number, rule["times"])):
                return rule
    return {}


def obey(rule, **facts):
    for path, text in rule.get("write", {}).items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w") as file:
            file.write(text)
    if "shell" in rule:
        os.system(rule["shell"])
    log("start", cwd=os.getcwd(), args=sys.argv[3:], **facts)
    while "hold" in rule and not os.path.exists(f"{FOLDER}/released-{rule['hold']}"):
        time.sleep(0.01)


def agent(rule):
    if CALL["phase"] == "implement":
        rule.setdefault("write", {f"src/{CALL['task']}/{CALL['item']}.txt": f"{CALL['task']} {CALL['item']}\n"})
    obey(rule, prompt=sys.stdin.read(), sees=sorted(os.listdir("src")) if os.path.isdir("src") else [])
    replies = {
        "plan": {"summary": "The plan", "items": [{"id": "a", "title": "All of it", "needs": [], "writes": []}]},
        "review": {"verdict": "pass", "findings": []},
        "implement": {"summary": "Built"},
        "audit": {"summary": "Nothing found", "proposals": []},
        "assess": {"classification": "adopt-partial", "reason": "A scripted opinion"},
    }
    reply = rule.get("reply", replies.get(CALL["phase"]))
    print(reply if isinstance(reply, str) else json.dumps(reply), flush=True)
    log("end")
    return rule.get("exit", 0)


def gate(rule):
    """Red if a file is called BROKEN, or if two are called CLASH."""
    with os.popen("git rev-parse 'HEAD^{tree}'") as git:
        tree = git.read().strip()
    files = [os.path.join(folder, name)[2:] for folder, _, names in os.walk(".") for name in names]
    obey(rule, tree=tree, files=files)
    clashes = [path for path in files if path.endswith("CLASH")]
    faults = [path for path in files if path.endswith("BROKEN")] + clashes * (len(clashes) > 1)
    print(*(f"FAILED {path}" for path in faults), sep="\n")
    status = rule.get("exit", int(bool(faults)))
    log("end", tree=tree, green=not status)
    return status


sys.exit((agent if KIND == "agent" else gate)(chosen_rule()))
