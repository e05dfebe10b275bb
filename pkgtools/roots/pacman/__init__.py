"""pacman repositories."""
