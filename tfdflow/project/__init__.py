"""What a project says about itself: its settings, toolchain, workflows and roles, and how `init` finds them."""
