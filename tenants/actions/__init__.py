"""Every write. An action checks permission, saves the change and its audit row together, then queues work."""
