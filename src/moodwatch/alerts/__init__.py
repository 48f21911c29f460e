"""Alerts on unusual days: finding them, explaining them, reviewing them and sending them."""
