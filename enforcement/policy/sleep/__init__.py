"""When a namespace sleeps, and what that does to its pods."""
