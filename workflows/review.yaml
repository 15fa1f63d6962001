name: review
description: For `tfdflow review`. Specialists and a final reviewer report on a branch or range. Nothing is changed.
takes: change
nodes:
  scope:    {phase: plan, role: scoper, reply: brief}
  security: {phase: review, role: security-reviewer, advisory: true}
  devil-advocate:
    {phase: review, role: devil-advocate, advisory: true, needs: [scope], when: {asked: devil-advocate}}
  accessibility:
    {phase: review, role: accessibility-reviewer, advisory: true, needs: [scope], when: {asked: accessibility}}
  performance:
    {phase: review, role: performance-reviewer, advisory: true, needs: [scope], when: {asked: performance}}
  user-perspective:
    {phase: review, role: user-perspective, advisory: true, needs: [scope], when: {asked: user-perspective}}
  final-review:
    phase: review
    role: final-reviewer
    advisory: true
    needs: [security, devil-advocate, accessibility, performance, user-perspective]
