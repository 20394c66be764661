"""The open questions of Bollegala et al.: nonlinear, local and shared maps, and which words."""
