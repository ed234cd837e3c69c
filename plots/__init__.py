"""Results in, figures out: Plotly for pages, Matplotlib for PNG files."""
