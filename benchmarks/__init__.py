"""Speed and accuracy studies. Run them from the checkout, with the shared material beside it."""
