"""Dev and test, and what they keep out of train."""
