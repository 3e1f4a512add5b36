"""Where everything is kept: objects in a folder or on S3, and the catalogue among them."""
