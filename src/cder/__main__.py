"""`python -m cder` is the `cder` command."""

from cder.cli.app import main

if __name__ == "__main__":
    main()
