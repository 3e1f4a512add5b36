"""Finding speech and speakers, and cutting clips."""
