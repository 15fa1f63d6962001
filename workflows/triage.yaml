name: triage
description: Started by the host. Turns proposals into roadmap edits, which the host writes and lands.
takes: host
nodes:
  triage:    {phase: plan, role: triager, reply: triage}
  gate:      {phase: gate, needs: [triage], revise: triage, rounds: 2}
  integrate: {phase: integrate, needs: [gate], revise: triage, rounds: 2}
