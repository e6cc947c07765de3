"""Training the net engine. Measuring never imports this."""
