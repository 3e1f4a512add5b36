"""Builds Phoné, an open corpus of spoken Italian."""
