from handlers.worker.cli import main

main()
