"""Arrays in, numbers out: no pandas and no I/O."""
