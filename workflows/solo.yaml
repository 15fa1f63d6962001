name: solo
description: One builder, the gates, and the landing.
nodes:
  build:     {phase: implement, role: engineer}
  gate:      {phase: gate, needs: [build], revise: build, rounds: 3}
  integrate: {phase: integrate, needs: [gate], revise: build, rounds: 3}
