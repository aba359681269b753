"""Naming the cause of a drift from scenarios that experts wrote down beforehand."""
