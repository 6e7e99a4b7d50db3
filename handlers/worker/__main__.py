from usher_start.commands import worker

worker()
