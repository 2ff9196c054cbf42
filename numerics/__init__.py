"""Derives the constants of the functions in wgsl/numbers, and measures their errors."""
