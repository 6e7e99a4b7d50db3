"""The editor: its pages, and the routes that they call. The scripts are static files."""
