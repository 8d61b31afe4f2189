"""What runs before a bundled program does."""
