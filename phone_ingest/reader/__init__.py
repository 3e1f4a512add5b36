"""The trainers' reader: streams a release from a folder, S3 or HTTPS."""
