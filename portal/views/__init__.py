"""The pages. Views parse and render; actions do the rest."""
