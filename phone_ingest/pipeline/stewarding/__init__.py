"""What stewards see and decide, and the parts of a takedown."""
