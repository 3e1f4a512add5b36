"""What may be published, where, and with what credit."""
