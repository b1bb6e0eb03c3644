"""One file for each paper: its design, and what one replicate computes."""
