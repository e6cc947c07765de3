"""Drawing text and calipers on scans, and training the two sorters on them."""
