from handlers.simulation.process import serve

serve()
