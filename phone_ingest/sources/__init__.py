"""Where recordings come from: one module for each source."""
