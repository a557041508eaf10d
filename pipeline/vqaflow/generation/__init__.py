"""The question-answer generator, its training, and pseudo-labels."""
