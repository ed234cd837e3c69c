from rlboard.cli.main import main

main()
