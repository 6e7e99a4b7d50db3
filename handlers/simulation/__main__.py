import sys

from handlers import collector
from handlers.simulation import live, process

collector.suit_batches()
collector.skip_at_exit()
(live if live.FLAG in sys.argv else process).serve()
