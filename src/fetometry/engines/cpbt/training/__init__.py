"""Training the cpbt engine. Measuring never imports this."""
