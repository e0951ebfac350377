"""Commands that an admin runs against a cluster. They need no database."""
