"""What can be checked of the cluster with no server."""

import subprocess
import sys

from tests.cluster.machines import BUILD_AND_LAND

WITHOUT_THE_LIBRARY = "import sys; sys.modules['temporalio'] = None; from tfdflow.cli.app import main; main()"


def test_only_a_run_with_workers_needs_the_library(workshop):
    shop = workshop()
    shop.workflow(BUILD_AND_LAND)

    def run(*args):
        argv = [sys.executable, "-c", WITHOUT_THE_LIBRARY, "run", "--config", shop.config_file, *args]
        return subprocess.run(argv, cwd=shop.repo, env=shop.env, capture_output=True, text=True)

    assert run().returncode == 0
    shop.configure(executor={"temporal": "127.0.0.1:1"})
    refused = run("--goal", "Add a cache")
    assert refused.returncode == 2 and "tfdflow[temporal]" in refused.stderr


def test_a_worker_says_what_is_wrong_with_its_options(workshop):
    shop = workshop(files={"tfdflow.toml": '[executor]\ntemporal = "127.0.0.1:1"\napi_key_env = "CLOUD_KEY"\n'})

    def refusal(*options):
        return shop.tfdflow("worker", "--repo", *options, status=2)

    assert "Check --repo" in refusal(shop.folder / "missing.git")
    assert "holds something else" in refusal(shop.origin, "--folder", shop.repo)
    assert "CLOUD_KEY is not set" in refusal(shop.origin)  # so it has read the remote's tfdflow.toml
    assert "no Temporal server is named" in refusal(shop.origin, "--config", shop.config_file)
