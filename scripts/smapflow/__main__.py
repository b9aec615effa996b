from smapflow.pipeline.cli import main

main()
