"""A release's samples in the layouts that training frameworks read. Nothing here imports those frameworks."""
