"""What scripts/accuracy.py measures, and how."""
