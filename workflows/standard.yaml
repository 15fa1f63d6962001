name: standard
description: Research, a two-key plan gate, build, gate, a delivery gate and a led review. The default for a goal.
nodes:
  scope:         {phase: plan, role: scoper, reply: brief}
  research:      {phase: plan, role: researcher, reply: brief, each: topic, needs: [scope]}
  design:        {phase: plan, role: designer, reply: brief, needs: [scope, research], when: {asked: design}}
  lint-contract: {phase: plan, role: linter, reply: brief, needs: [scope]}
  plan:          {phase: plan, role: planner, needs: [scope, research, design, lint-contract]}
  design-review: {phase: review, role: plan-reviewer, needs: [plan], revise: plan, rounds: 4}
  product-review: {phase: review, role: product-manager, needs: [plan], revise: plan, rounds: 4}
  build:         {phase: implement, role: engineer, needs: [design-review, product-review, design, lint-contract]}
  gate:          {phase: gate, needs: [build], revise: build, rounds: 3}
  delivery:      {phase: review, role: delivery-reviewer, needs: [gate], revise: build, rounds: 3}

  # The specialists read one commit side by side. Any of them can send it back.
  security:
    phase: review
    role: security-reviewer
    needs: [delivery]
    revise: build
    when:
      asked: security
      paths: ["*[Aa]uth", "*[Aa]uth[!o]*", "*[Aa]uthori[sz]*", "*[Ll]ogin*", "*[Ss]ession*", "*[Pp]assword*",
              "*[Pp]ermission*", "*[Cc]rypto*", "*[Ss]ecret*", "*[Ss]ecurity*", "*jwt*", "Dockerfile*", "*.tf"]
  devil-advocate:
    {phase: review, role: devil-advocate, needs: [delivery], revise: build, when: {asked: devil-advocate}}
  accessibility:
    phase: review
    role: accessibility-reviewer
    needs: [delivery]
    revise: build
    when:
      asked: accessibility
      paths: ["*.html", "*.css", "*.scss", "*.jsx", "*.tsx", "*.vue", "*.svelte", "*.astro", "*.storyboard"]
  performance:
    phase: review
    role: performance-reviewer
    needs: [delivery]
    revise: build
    when: {asked: performance, paths: ["*.sql", "migrations/", "bench/", "benches/", "benchmarks/"]}
  user-perspective:
    {phase: review, role: user-perspective, needs: [delivery], revise: build, when: {asked: user-perspective}}

  final-review:
    phase: review
    role: final-reviewer
    needs: [delivery, security, devil-advocate, accessibility, performance, user-perspective]
    revise: build
  integrate: {phase: integrate, needs: [final-review], revise: build, rounds: 3}
