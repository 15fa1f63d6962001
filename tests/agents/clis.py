"""A fresh HOME and a bare environment in which each real CLI talks only to the scripted model."""

import json
import os
from pathlib import Path

KEY = "dummy-key-that-commands-must-not-see"
OTHER_MODEL = "another-model-1"

AGENTS = {
    "claude": {"kind": "claude", "model": "claude-sonnet-4-6"},
    "codex": {"kind": "codex", "model": "gpt-5.5"},
    "codex-thread": {"kind": "codex-thread", "model": "gpt-5.5"},
    "copilot": {"kind": "copilot", "model": "mock-model"},
    "gemini": {"kind": "gemini", "model": "gemini-2.5-pro"},
    "acp": {"kind": "acp", "command": ["copilot", "--acp"]},
}
"""Each CLI picks its tools by the model's name, so these are names that it knows."""


def environment(home: Path, url: str, unpacked: Path) -> dict[str, str]:
    """`unpacked` is shared between tests, because Copilot unpacks 235 MB into an empty cache."""
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(f"""
        model_provider = "scripted"
        check_for_update_on_startup = false
        analytics.enabled = false
        [model_providers.scripted]
        name = "scripted"
        base_url = "{url}/v1"
        env_key = "SCRIPTED_API_KEY"
        wire_api = "responses"
        request_max_retries = 0
        stream_max_retries = 0
    """)
    (home / ".gemini").mkdir(exist_ok=True)
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
    (home / ".gemini/settings.json").write_text(json.dumps(gemini))
    return {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "SCRIPTED_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": KEY,
        "COPILOT_MODEL": "mock-model",
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_CACHE_HOME": str(unpacked),
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": KEY,
    }
