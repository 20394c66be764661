"""The first study's tables that are computed from its fits, and the verdicts on its claims."""
