"""The label format, and evaluation against it."""
