"""What comes with the answers: checks, weights, and the order shown."""
