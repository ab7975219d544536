"""Rows in, problems out: files, downloads and generated graphs."""
