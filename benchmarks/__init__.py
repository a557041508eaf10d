"""vqaflow's speed. docs/performance.md has the method and the figures."""
