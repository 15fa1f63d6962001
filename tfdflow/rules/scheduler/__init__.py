"""The rules of the scheduler, which starts the steps of all tasks under the run's limits.

`state.py` is what it knows. `reactions.py` takes in each event of the journal, and `decide.py` goes from the state to
the next actions. `following.py` keeps the tasks in step with their source, and `ending.py` says when the run is over.
"""
