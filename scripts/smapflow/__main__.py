from smapflow.cli import main

main()
