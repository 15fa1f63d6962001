display_name: Backend engineer
responsibility: Build the server side and its data model
expected_output: Working code with tests, and a note of any change to the API
# codex_spawn, codex_thread, codex_exec, or the name of any agent, such as claude.
runtime: codex_exec
# To pin the model, add its exact name. Without one, the agent's default is used.
# model: MODEL
reasoning_effort: high
skills: []
