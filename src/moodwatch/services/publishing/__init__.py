"""Figures fit to publish: frozen releases and their methods."""
