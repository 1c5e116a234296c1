"""The classical indices of careless responding, and checks beside the answers."""
