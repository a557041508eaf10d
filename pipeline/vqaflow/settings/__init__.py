"""Every setting of the workflow, and how presets and overrides combine."""
