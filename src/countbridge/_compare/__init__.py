"""How well two spaces map onto each other."""
