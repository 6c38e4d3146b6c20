from sparksim.cli.main import main

main()
