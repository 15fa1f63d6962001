name: map
description: For `tfdflow map`. Researches the repository, then writes and checks ARCHITECTURE.md, topic docs and AGENTS.md.
takes: goal
gates: optional
nodes:
  survey:   {phase: plan, role: surveyor, reply: brief}
  research: {phase: plan, role: researcher, reply: brief, each: topic, needs: [survey]}
  write:
    phase: implement
    role: mapper
    needs: [survey, research]
    writes: [/ARCHITECTURE.md, /AGENTS.md, /docs/**/*.md]
    produces: [ARCHITECTURE.md, AGENTS.md]
  gate:       {phase: gate, needs: [write], revise: write}
  map-review: {phase: review, role: map-reviewer, needs: [gate], revise: write}
  integrate:  {phase: integrate, needs: [map-review], revise: write}
