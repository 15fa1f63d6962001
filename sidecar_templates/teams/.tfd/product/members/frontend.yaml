display_name: Frontend engineer
responsibility: Build the interface against the agreed API
expected_output: Working screens with tests
runtime: codex_spawn
skills: []
