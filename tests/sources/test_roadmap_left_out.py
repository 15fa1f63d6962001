"""Open tasks that people have marked as not to be built."""

import pytest

from tests.sources.test_roadmap import read


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("[-] 1.1.2. Remove the API.", "[-]"),
        ("[ ] 1.1.2. ~~Remove the API.~~", "struck out"),
        ("[ ] 1.1.2. ~~Remove the API~~ (we keep it)", "struck out"),
        ("[ ] 1.1.2. ~Remove the API~", "struck out"),
        ("[ ] 1.1.2. **~~Remove\n  the API~~**", "struck out"),
        ("[ ] ~~1.1.2. Remove the API.~~", "struck out"),
        ("[ ] 1.1.2. <del>Remove the API</del> — not needed", "struck out"),
        ("[ ] 1.1.2. Remove the API (cancelled)", "cancelled"),
        ("[ ] 1.1.2. [WONTFIX] Remove the API", "WONTFIX"),
        ("[ ] 1.1.2. **BLOCKED:** Remove the API", "BLOCKED"),
        ("[ ] 1.1.2. Remove the API. On hold.", "On hold"),
        ("[ ] 1.1.2. Remove the API.\n  - **Status:** deferred", "deferred"),
        ("[ ] 1.1.2. Remove the API. Status: postponed until May.", "postponed"),
        ("[ ] 1.1.2. Sell data. Blocked by legal sign-off.", "blocked by legal sign-off"),
        ("[ ] 1.1.2. Sell data (blocked on the vendor)", "blocked by the vendor"),
        ("[ ] 1.1.2. Sell data - blocked by legal", "blocked by legal"),
        ("[ ] 1.1.2. Sell data.\n  - Blocked by: 1.1.1 and legal", "blocked by legal"),
        ("[ ] 1.1.2. Sell data.\n  - Blocked by:\n    - legal", "blocked by legal"),
    ],
)
def test_a_marked_task_is_left_out_with_the_reason_and_so_is_what_needs_it(line, why):
    roadmap = read(f"- [x] 1.1.1. Start.\n- {line}\n- [ ] 1.1.3. Next. Requires 1.1.2.\n- [ ] 1.1.4. Free.\n")
    assert why in roadmap.left_out["1.1.2"]
    assert roadmap.left_out["1.1.3"] == "it waits for 1.1.2, which is left out"
    assert roadmap.ready == roadmap.critical_path() == ["1.1.4"]


@pytest.mark.parametrize(
    "text",
    [
        "~~Use MySQL~~ Use Postgres.",
        "~~`get`~~ `fetch` returns a list.",
        "Keep the ~~old~~ new API.",
        "~/.config is read, and so is ~/.local",
        "List cancelled orders.",
        "Log requests that are blocked by the firewall.",
        "Show the states `(blocked)` and [cancelled](states.md).",
        "Add a cache. Blocked by: none.",
        "Add a cache. Blocked by 1.1.1.",
        "Add a cache. ~~Blocked by legal.~~",
        "Add a cache. Requires ADR 4.",
        "Handle each state.\n  - Cancelled: refund the order.",
        "List orders.\n  - Status: cancelled orders are hidden by default",
    ],
)
def test_the_same_words_in_an_ordinary_task_leave_it_in(text):
    assert read(f"- [x] 1.1.1. Start.\n- [ ] 1.1.2. {text}\n").ready == ["1.1.2"]


def test_a_label_on_a_heading_counts_for_its_tasks():
    roadmap = read("### 1.1. Later (deferred)\n\n- [ ] 1.1.1. A.\n\n### 1.2. Blocked users\n\n- [ ] 1.2.1. B.\n")
    assert (roadmap.left_out, roadmap.ready) == ({"1.1.1": 'its heading is marked "deferred"'}, ["1.2.1"])


def test_a_step_is_complete_without_a_cancelled_task_but_not_without_a_blocked_one():
    text = "- [ ] 1.1.1. {}\n- [x] 1.1.2. Done.\n- [ ] 1.2.1. Next. Requires step 1.1.\n"
    assert read(text.format("~~Gone.~~")).ready == ["1.2.1"]
    assert list(read(text.format("Sell. Blocked by legal.")).left_out) == ["1.1.1", "1.2.1"]


def test_an_ordered_list_goes_on_past_them_unless_kiro_is_at_work_on_one():
    plain = "- [-] One\n- [ ] ~~Two~~\n- [ ] Three. Blocked by legal.\n- [ ] Four\n\n## ~~Later~~\n\n- [ ] Five\n"
    assert (read(plain).ready, list(read(plain).left_out)) == (["four"], ["one", "two", "three", "five"])
    kiro = "- [-] 1. Group\n  - [ ] 1.1 One\n  - [-] 1.2 Two\n  - [ ] 1.3 Three\n"
    assert (read(kiro).ready, list(read(kiro).left_out)) == (["1.1"], ["1.2", "1.3"])
