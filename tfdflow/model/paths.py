"""The files in a project that tfdflow reads as settings or prompts. This imports nothing, so reports start fast."""

CONFIG_FILE = "tfdflow.toml"
PROJECT_FOLDER = ".tfdflow"
TEAM_FILE = ".claude/team.md"
CLAUDE_AGENTS = ".claude/agents"
SETTINGS = (CONFIG_FILE, PROJECT_FOLDER, TEAM_FILE, CLAUDE_AGENTS)
TEAMS_FOLDER = ".tfd"
HOSTS_FOLDERS = (PROJECT_FOLDER, TEAMS_FOLDER)
"""No agent's edit in these is kept."""
SKILL_FOLDERS = (".agents/skills", ".codex/skills", ".claude/skills")
GUIDES = ("AGENTS.md", "CLAUDE.md")
