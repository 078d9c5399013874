"""Impulse responses, from an ARDL equation or by local projection."""
