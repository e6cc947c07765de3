"""Answering C-ECHO and C-STORE. Whatever one caller does, the others are served."""
