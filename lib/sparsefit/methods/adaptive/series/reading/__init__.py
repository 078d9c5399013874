"""From series as users hold them to consecutive rows on a calendar."""
