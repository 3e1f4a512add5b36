"""Copies of a release in other layouts, and the record of them."""
