"""An app, and the settings that install it, for workers that share one limited service."""
