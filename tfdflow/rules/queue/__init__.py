"""The rules of the landing queue, through which every gate and every landing goes.

`state.py` is what the queue knows, and what tasks ask of it. `decide.py` goes from that state to the next actions, and
`results.py` takes in what came of them. `batches.py` says which changes are gated together.

None of it needs to survive a crash, since each task asks again once its own state is folded.
"""
