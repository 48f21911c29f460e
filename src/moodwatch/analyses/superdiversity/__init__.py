"""The Superdiversity Index of each region."""
