"""What the answers show before any model is fitted: their order, traits and direction."""
