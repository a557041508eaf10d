"""Parts that several models share. They work on rows laid end to end, with no padding."""
