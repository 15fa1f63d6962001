name: assess
description: Started by the host. Judges a parked task's work when the evidence alone does not.
nodes:
  assess: {phase: plan, role: assessor, reply: assess}
