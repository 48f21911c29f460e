"""Bursts: a topic's volume or mood departing from the usual, over minutes or hours."""
