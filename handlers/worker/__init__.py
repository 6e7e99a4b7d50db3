"""The worker: a listener that hears of due tickets, and Celery processes that drain queues."""
