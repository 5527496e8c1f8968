"""Real models, which these examples download by name."""
