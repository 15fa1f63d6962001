"""A deterministic simulation of tfdflow's real rules, with a virtual clock and no git or processes.

`scenario.py` draws a run from a seed. `repository.py` and `jobs.py` stand in for git, agents and gates, and `people.py`
for the operator and everyone else. `coordinator.py` asks `tfdflow.rules` and carries out its actions, as the engine
does. `promises.py` watches it all.
"""
