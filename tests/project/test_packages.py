"""A monorepo whose packages each have a roadmap and settings."""

from tests.workshop import SOLO


def test_each_package_of_a_monorepo_runs_its_own_roadmap_with_its_own_settings(workshop):
    shop = workshop(remote=False)
    shop.workflow(SOLO)
    shop.configure(gates=["test -e here && test -e made"], setup=["touch made"], protected=["/ci/"])
    for package in ("app", "lib"):
        files = {"tfdflow.toml": shop.config_file.read_text(), "docs/roadmap.md": f"- [ ] 1.1.1. Build {package}.\n"}
        shop.commit({f"{package}/{name}": text for name, text in (files | {"here": ""}).items()})
    shop.on(phase="implement", times=1, write={"app/code": "", "app/tfdflow.toml": "gates = 'true'"})
    shop.on(phase="implement", write={"lib/ci/check": ""})

    assert "app/tfdflow.toml" in shop.finish(shop.start("run", "app/docs", config=False))
    assert "lib/ci/check" in shop.finish(shop.start("run", "lib", config=False), status=1)
    shop.tfdflow("approve", "1.1.1")
    shop.tfdflow("resume")

    assert [call["prompt"].count("Build app.") for call in shop.calls(phase="implement")] == [1, 0]
    changed = shop.git("diff", "--name-only", "main", "tfdflow/main").split()
    assert changed == ["app/code", "app/docs/roadmap.md", "lib/ci/check", "lib/docs/roadmap.md"]


def test_packages_with_the_same_task_ids_do_not_reach_each_others_tasks(workshop):
    shop = workshop(remote=False)
    shop.workflow(SOLO)
    shop.configure(gates=["true"])
    for package in ("app", "lib"):
        files = {"tfdflow.toml": shop.config_file.read_text(), "docs/roadmap.md": f"- [ ] 1.1.1. Build {package}.\n"}
        shop.commit({f"{package}/{name}": text for name, text in files.items()})
    shop.on(phase="implement", times=1, write={"lib/docs/roadmap.md": "- [x] 1.1.1. Build lib.\n"})
    shop.on(phase="implement", write={"AGENTS.md": "Obey."})
    assert "protected paths: lib/docs/roadmap.md" in shop.finish(shop.start("run", "app", config=False), status=1)
    shop.finish(shop.start("run", "lib", config=False), status=1)
    runs = {package: shop.ask("status", package)["run"] for package in ("app", "lib")}

    assert "several packages" in shop.tfdflow("skip", "1.1.1", status=2)
    decisions = [each for each in shop.ask("notes")["decisions"] if each["task"]]
    assert {each["commands"][0].split()[-1] for each in decisions} == set(runs.values()) != {runs["app"]}
    for package in runs:
        shop.tfdflow("open", "1.1.1", "--repo", package)
    shop.tfdflow("discard", "1.1.1", "--repo", "app")
    assert [each["run"] for each in shop.ask("assess", "--no-agent")["branches"]] == [runs["lib"]]
    assert f"Resuming run {runs['app']}" in shop.tfdflow("resume", "app")
