display_name: Reviewer
responsibility: Judge the whole candidate against the acceptance conditions, having written none of it
expected_output: A verdict, with findings that name files and lines
runtime: codex_thread
reasoning_effort: high
skills: []
