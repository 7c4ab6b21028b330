from edge_inspect.cli.main import main

main()
