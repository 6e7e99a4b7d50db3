"""The Django project that Usher ships: settings, orders and the development tools."""

from usher_start import clashes

clashes.refuse_hiding(*clashes.WORKER_PACKAGES, "tickets")
