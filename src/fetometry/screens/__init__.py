"""What is drawn on a frame: its panes, its ruler, calipers and text."""
