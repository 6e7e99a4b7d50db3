import sys

from handlers.simulation import live, process

(live if live.FLAG in sys.argv else process).serve()
