import json
import re
import subprocess
import sys

import pytest

from tests.cluster.machines import BUILD_AND_LAND
from tests.engine.projects import project
from tfdflow.layers.lint import MAX_BYTES, default_layers, lint
from tfdflow.model.config import Layer
from tfdflow.model.errors import UserError

PYTHON = {
    "src/app/__init__.py": "from .ui.page import Page as Screen\nfrom .types.base import *\nfrom .ui.page import *",
    "src/app/types/__init__.py": "",
    "src/app/types/base.py": "class Id: ...",
    "src/app/services/__init__.py": "",
    "src/app/ui/__init__.py": "",
    "src/app/ui/page.py": "from app.types.base import Id as Key\nclass Page: ...",
}
SCRIPTS = {
    "tsconfig.json": '{"references": [{"path": "./tsconfig.app.json"}]}',
    "tsconfig.app.json": '\ufeff{ // ours\r\n"extends": "./shared/base", /* x */}',
    "shared/base.json": '{"compilerOptions": {"baseUrl": "..", "paths": {"@/*": ["gone/*", "src/*"],}}}',
    "src/index.ts": 'export * from "./ui"; export * from "./types/id"; import P from "./ui/page"; export {P as Screen}',
    "src/types/id.ts": "export type Id = string",
    "src/ui/index.ts": 'export * from "./page"; export * from "../index"',
    "src/ui/page.tsx": 'import {Id} from "../types/id"; export const Page = () => <a href="?a=1&b=2">R&D</a>',
    "src/ui/page.css": "",
    "packages/ui/package.json": '{"name": "@acme/kit"}',
    "packages/ui/src/index.ts": "",
}


def problems(root, files, layers=None):
    return lint(project(root, files), layers or default_layers()).problems


def flagged(root, others, name, lines):
    found = problems(root, others | {name: "\ufeff" + "\r\n".join(lines)})
    assert all(problem.file == name and "higher layer UI" in problem.message for problem in found), found
    return [lines[number - 1] for number in sorted({problem.line for problem in found})]


def test_every_form_of_python_import_is_judged(tmp_path):
    upward = [
        "import app.ui.page",
        "from app.ui.page import Page",
        "from app import ui",
        "from .. import ui",
        "from ..ui import page",
        "from app import Screen",
        "from app import Page",
        "from app import *",
        "if TYPE_CHECKING: from app.ui import page",
        "def late(): import app.ui",
    ]
    allowed = ["import os, types, ui_kit", "from ..types import base", "from app import Id", "'import app.ui' # é"]
    assert flagged(tmp_path, PYTHON, "src/app/services/pay.py", allowed + upward) == upward
    upward.append("importlib.import_module('app.ui.page')")
    assert flagged(tmp_path, PYTHON, "src/app/services/pay.py", allowed + upward) == upward


def test_every_form_of_script_import_is_judged(tmp_path):
    upward = [
        'import {Page} from "../ui/page";',
        'import type {Page as P} from "../ui/page.js";',
        'import * as ui from "../ui";',
        'import "../ui/page.css?inline";',
        'import old = require("../ui");',
        'export {Page as Q} from "@/ui/page";',
        'export type * from "src/ui";',
        'const a = require("../ui/page");',
        "const b = import(/* lazy */ `../ui`);",
        'type C = import("../ui").Page[];',
        'import {Screen} from "..";',
        'import {Page as R} from "@/index";',
        'import kit from "@acme/kit";',
    ]
    allowed = [
        'import react from "react";',
        'import {Id} from "@/index";',
        'other("../ui"); // import "../ui"',
        *("interface Box<in out T> { (a: T): Box<T>", "/** overload */", "<U>(b: U): T }"),
    ]
    assert flagged(tmp_path, SCRIPTS, "src/services/pay.ts", allowed + upward) == upward


def test_plain_javascript_with_jsx_is_read(tmp_path):
    lines = ["const a = <b/>;", "const page = require('../ui/page');"]
    assert flagged(tmp_path, {"ui/page.cjs": ""}, "repo/users.js", lines) == lines[1:]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("types/a.py", "x = 1\ndef (", 2),
        ("types/a.py", "x = " + "-" * 100_000 + "1", 1),
        ("types/a.ts", "let a = 1;\nlet b = = 2;", 2),
        ("types/a.js", " " * (MAX_BYTES + 1), 1),
    ],
    ids=["python", "deep", "typescript", "huge"],
)
def test_a_file_that_does_not_parse_is_reported(tmp_path, name, text, line):
    [problem] = problems(tmp_path, {name: text})
    assert (problem.file, problem.line, problem.message.split(":")[0]) == (name, line, "cannot parse")


def test_a_broken_tsconfig_is_an_error_rather_than_a_pass(tmp_path):
    with pytest.raises(UserError, match=r"tsconfig\.json:2"):
        problems(tmp_path, {"tsconfig.json": "{\n?", "types/a.ts": 'import "@/ui"'})


def test_by_default_the_outer_folder_decides_and_tests_and_ignored_files_are_free(tmp_path):
    names = "ui/types.py", "types/ui.py", "services/test_pay.py", "tests/service.py", "out/types.py", "billing/repo.py"
    files = dict.fromkeys(names, "import ui.page") | {"ui/page.py": "", ".gitignore": "out/"}
    assert [problem.file for problem in problems(tmp_path, files)] == ["billing/repo.py", "types/ui.py"]


def test_the_more_specific_glob_decides(tmp_path):
    layers = [
        Layer(name="Core", paths="src/core/**"),
        Layer(name="Rest", paths="src/"),
        Layer(name="Web", paths="src/web/"),
    ]
    files = {"src/core/a.py": "import b", "src/b.py": "import web.c, core.a", "src/web/c.py": "import b"}
    assert [problem.message.split()[0] for problem in problems(tmp_path, files, layers)] == ["Rest", "Core"]


def test_the_command_explains_a_violation_and_frozen_layers_beat_the_file(tmp_path):
    config = '[[layers]]\nname = "Low"\npaths = "a.py"\n[[layers]]\nname = "High"\npaths = "b.py"'
    project(tmp_path, {"a.py": "\nimport b", "b.py": "", "tfdflow.toml": config})
    command = [sys.executable, "-P", "-m", "tfdflow", "layers"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == (
        1,
        [
            "a.py:2: Low imports b.py, which is in the higher layer High",
            "  Why: Imports only point down (Low < High), so that Low works and is tested without High.",
            "  Fix: Move what is needed down into Low or below, have High pass it in, or move this code up into High.",
            "1 problem in 2 files (Low 1, High 1)",
        ],
    )
    frozen = json.dumps([{"name": "B", "paths": ["b.py"]}, {"name": "A", "paths": ["a.py"]}])
    done = subprocess.run([*command, "--json", "--layers-json", frozen], cwd=tmp_path, capture_output=True)
    assert (done.returncode, json.loads(done.stdout)) == (
        0,
        {"files": {"B": 1, "A": 1}, "problems": [], "warnings": []},
    )


def test_a_configured_glob_that_matches_no_file_is_named(tmp_path):
    project(tmp_path, {"shop/db/orders.py": ""})
    command = [sys.executable, "-P", "-m", "tfdflow", "layers"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr == ""
    (tmp_path / "tfdflow.toml").write_text('[[layers]]\nname = "Repo"\npaths = ["shop/db/", "shop/bd/", "!test_*"]')
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "warning: the glob 'shop/bd/' of layer Repo matches no file\n")


def loaded_by(arguments, folder, env=None):
    """The top-level modules that a tfdflow command imports in a fresh interpreter."""
    command = [sys.executable, "-P", "-X", "importtime", "-m", "tfdflow", *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    return set(re.findall(r"(?m)^import time:.*\| +(\w+)$", done.stderr))


def test_a_run_does_not_load_tree_sitter(workshop):
    shop = workshop(files={"types/a.ts": ""})
    shop.workflow(BUILD_AND_LAND)
    loaded = loaded_by(["run", "--config", shop.config_file], shop.repo, shop.env)
    assert shop.landed() == ["1.1.1"]
    assert "pydantic" in loaded
    assert [name for name in loaded if name.startswith("tree_sitter")] == []


@pytest.mark.parametrize(("file", "loads"), [("types/a.py", False), ("types/a.ts", True)])
def test_the_lint_loads_tree_sitter_only_for_scripts(tmp_path, file, loads):
    project(tmp_path, {file: ""})
    assert ("tree_sitter" in loaded_by(["layers"], tmp_path)) == loads
