name: record
description: Started by the host. Lands a team's milestones or receipt, once its work has landed.
takes: host
nodes:
  gate:      {phase: gate}
  integrate: {phase: integrate, needs: [gate]}
