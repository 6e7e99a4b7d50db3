"""The Django project that Usher ships: settings, orders and the development tools."""
