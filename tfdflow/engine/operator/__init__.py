"""What the operator can ask for, on a live run or a stopped one."""
