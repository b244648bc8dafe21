from lookabout.cli.app import main

main()
