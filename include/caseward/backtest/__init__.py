"""On a past log: production's own days, or the updating experiment of Márquez-Chamorro et al. (2022)."""
