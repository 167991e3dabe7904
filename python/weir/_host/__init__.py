"""What runs in the Python processes that weir starts. docs/architecture.md has the plan."""
