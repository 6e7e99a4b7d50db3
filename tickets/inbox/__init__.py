"""The pages under `/inbox/`, where any user finds their tasks and does them."""
