"""Turns a spec into the flat tables that the native core runs."""
