"""Automated or templated posting, scored by author."""
