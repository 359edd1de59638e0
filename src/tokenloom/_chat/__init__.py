"""Conversations to rows, through a chat template."""
