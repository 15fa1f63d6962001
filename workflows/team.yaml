name: team
description: A coordinator plans for one builder, or proposes a team that starts once you confirm its fingerprint.
contract: true
nodes:
  plan:      {phase: plan, role: coordinator}
  propose:   {phase: plan, role: team-planner, reply: team, needs: [plan], when: {asked: team}}
  confirm:   {phase: review, role: operator, needs: [propose], revise: propose, when: {asked: team}}
  build:     {phase: implement, role: engineer, needs: [confirm]}
  gate:      {phase: gate, needs: [build], revise: build, rounds: 3}
  review:    {phase: review, role: code-reviewer, needs: [gate], revise: build, rounds: 3}
  integrate: {phase: integrate, needs: [review], revise: build, rounds: 3}
