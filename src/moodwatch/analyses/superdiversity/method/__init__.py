"""EmoSA and the Superdiversity Index (Pollacci and others, "Measuring the Salad Bowl")."""
