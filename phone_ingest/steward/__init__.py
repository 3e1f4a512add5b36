"""What stewards look at: the report, and the pages of the desk."""
