"""Where each recording stands, worked out from the catalogue's facts."""
