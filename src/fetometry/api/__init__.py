"""The public functions. They name their options, document them, and call the services."""
