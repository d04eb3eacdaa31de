"""What this data can certify, told before any verdict and blind to differences between groups."""
