"""The indices against a user's own daily series."""
