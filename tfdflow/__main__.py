from tfdflow.cli.app import main

main()
