"""TextEncoder and its stages."""
