"""A local page that recomputes as the user chooses."""
