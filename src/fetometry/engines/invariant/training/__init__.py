"""Training the invariant engine. Measuring never imports this."""
