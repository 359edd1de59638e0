"""The devices that run compiled tables."""
