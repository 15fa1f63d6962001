name: roadmap
description: Plan, build, gate, review twice, land and audit. The default for roadmap tasks.
nodes:
  plan:          {phase: plan, role: planner}
  design-review: {phase: review, role: plan-reviewer, needs: [plan], revise: plan, rounds: 4}
  build:         {phase: implement, role: engineer, needs: [design-review]}
  gate:          {phase: gate, needs: [build], revise: build, rounds: 3}
  code-review:   {phase: review, role: code-reviewer, needs: [gate], revise: build, rounds: 3}
  expert-review: {phase: review, role: expert-reviewer, needs: [gate], revise: build, rounds: 3}
  integrate:     {phase: integrate, needs: [code-review, expert-review], revise: build, rounds: 3}
  audit:         {phase: audit, role: auditor, needs: [integrate]}
