name: addendum
description: A small follow-up to a finished task. It is not planned and not audited.
nodes:
  build:       {phase: implement, role: engineer}
  gate:        {phase: gate, needs: [build], revise: build, rounds: 3}
  code-review: {phase: review, role: code-reviewer, needs: [gate], revise: build, rounds: 2}
  integrate:   {phase: integrate, needs: [code-review], revise: build, rounds: 3}
