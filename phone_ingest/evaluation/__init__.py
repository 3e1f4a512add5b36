"""Scores recognizers, and explains their errors."""
