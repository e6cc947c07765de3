"""Reporting and sending, one step at a time: no thread, socket or model, so every run is alike."""
