"""The power of the whole gate, and the bounds that follow from it."""
