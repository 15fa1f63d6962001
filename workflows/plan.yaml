name: plan
description: For `tfdflow plan`. Drafts a roadmap, which the host reads and two reviewers pass.
takes: goal
gates: optional
nodes:
  draft:          {phase: implement, role: roadmap-writer, writes: [$roadmap], check: roadmap}
  gate:           {phase: gate, needs: [draft], revise: draft}
  roadmap-review: {phase: review, role: roadmap-reviewer, needs: [gate], revise: draft}
  product-review: {phase: review, role: product-manager, needs: [gate], revise: draft}
  integrate:      {phase: integrate, needs: [roadmap-review, product-review], revise: draft}
