from fetometry.cli import main

main()
