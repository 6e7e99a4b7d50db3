"""An upload that is checked in stages, shows its progress, and waits to be confirmed."""
