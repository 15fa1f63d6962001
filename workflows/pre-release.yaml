name: pre-release
description: The standard workflow with every reviewer, always.
extends: standard
nodes:
  security:         {when: null}
  devil-advocate:   {when: null}
  accessibility:    {when: null}
  performance:      {when: null}
  user-perspective: {when: null}
