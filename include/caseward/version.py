"""Kept here, not in the package metadata, because a copied `include` folder has none."""

VERSION = "0.1.0"
