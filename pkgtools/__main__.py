from pkgtools.cli.main import main

main()
