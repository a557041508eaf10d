cores: all
rerun-incomplete: true
# The run takes a lock of its own, which the system releases if it is killed.
nolock: true
# Jobs report their own progress.
quiet: [rules, host]
