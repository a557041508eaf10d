"""Drawn scenes whose truth is known, in the layout of VQA v2, COCO and Visual Genome."""
