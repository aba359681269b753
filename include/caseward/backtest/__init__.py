"""The updating experiment of Márquez-Chamorro et al. (2022), on the code that production runs."""
