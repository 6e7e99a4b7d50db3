"""The compiler: workspace to typed tree, checks, then Python and a source map."""
