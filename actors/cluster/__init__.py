"""The physical cluster and what runs on it. The driver knows only what messages tell it of these."""
