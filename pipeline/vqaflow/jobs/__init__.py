"""What surrounds every stage that the workflow runs: its GPU, checkpoints and records."""
