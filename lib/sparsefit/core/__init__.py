"""What the methods share: validation, tuning, inference, results and plots."""
