"""Finding personal data, mixing fragments, and disguising voices."""
