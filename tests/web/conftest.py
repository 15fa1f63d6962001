import pytest

from tests.web.support import ASKS, MARKUP, SIGNED_OFF, Served, refusal
from tests.workshop import Workshop, plan


@pytest.fixture(scope="package")
def waiting(tmp_path_factory):
    """A served run, for tests that change nothing. Every text that it was given holds markup.

    1.1.1 has landed after a red gate and a refusal, 1.1.2 is parked, 1.1.3 waits for approval, and 1.1.4 needs it.
    """
    tasks = "".join(f"- [ ] 1.1.{n}. Part {n} `{MARKUP}` | @someone.\n" for n in (1, 2, 3, 4))
    folder = tmp_path_factory.mktemp("waiting").resolve()
    shop = Workshop(folder, files={"docs/roadmap.md": f"# Roadmap\n\n{tasks}  - Requires 1.1.3.\n"})
    try:
        shop.workflow(SIGNED_OFF)
        shop.on(task="1.1.3", phase="plan", reply=ASKS | {"summary": f"```\n# Planted\n{MARKUP}"})
        shop.on(task="1.1.1", phase="plan", reply=plan({"id": "a", "title": MARKUP, "writes": []}, summary="Add it"))
        files = {"src/<img src=x>.txt": f"{MARKUP}\nif \u202eadmin\n", "src/<img src=x>BROKEN": ""}
        shop.on(task="1.1.1", item="a", write=files, shell="printf '\\033[31m<img src=said>\\n'")
        shop.on(task="1.1.1", item="fix", times=1, shell="rm src/*BROKEN")
        shop.on(
            task="1.1.1", node="review", times=1, reply=refusal(f"a.py:1 Missing test [x](http://a.invalid) {MARKUP}")
        )
        shop.on(task="1.1.2", node="review", reply=refusal(f"There is a missing test. \x1b[2J{MARKUP}"))
        shop.run(status=1)
        shop.id, shop.served = shop.ask("status")["run"], Served(shop)
        yield shop
    finally:
        shop.power_cut()
