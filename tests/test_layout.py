"""Rules of the package's layout that import-linter cannot state."""

import ast
import re
from collections import Counter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "tfdflow"
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}
CORE = ("model/", "rules/", "sidecar/", "gates/", "landing/", "phases/", "engine/")


def files_with(pattern, within=""):
    return {name for name, text in SOURCES.items() if name.startswith(within) and re.search(pattern, text)}


def test_all_sql_is_in_the_sidecar_package():
    with_sql = files_with(r"SELECT .* FROM|INSERT .*INTO|UPDATE \w+ SET|DELETE FROM|import sqlite3|\.sql\.")
    assert {name.partition("/")[0] for name in with_sql} == {"sidecar"}


def test_the_core_names_a_feature_only_where_it_spells_a_stored_format_or_a_protected_path():
    naming = files_with(r"(?i)(?<![a-z])(team|wiki|triage|assess)", CORE)
    assert naming == {
        "model/events.py",
        "model/upgrades.py",
        "model/paths.py",
        "sidecar/database.py",
    }


def test_the_rules_read_no_clock_and_no_file_and_draw_no_lots():
    assert not files_with(r"(?m)^(lazy )?(import|from) (time|datetime|random|os|pathlib|anyio|structlog)\b", "rules/")


def test_no_class_name_is_used_twice():
    classes = (node.name for text in SOURCES.values() for node in ast.parse(text).body if type(node) is ast.ClassDef)
    assert [name for name, uses in Counter(classes).items() if uses > 1] == []
