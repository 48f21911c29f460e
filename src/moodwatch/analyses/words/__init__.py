"""Word vectors, and the vetting of a topic's keywords."""
