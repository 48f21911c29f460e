"""Attitudes: where authors stand between two sides of a topic."""
