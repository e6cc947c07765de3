"""What the product does, each written once. The commands, Python, the page and the node adapt."""
