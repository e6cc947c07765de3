"""Checking a model against one site's own calipers, and adapting it to that site."""
