"""Our pseudo-labels: a teacher answers borrowed questions about unlabelled images."""
