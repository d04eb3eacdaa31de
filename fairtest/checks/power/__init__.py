"""What the checks' power estimates share."""
