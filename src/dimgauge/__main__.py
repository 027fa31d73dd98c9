"""`python -m dimgauge` runs the command."""

from dimgauge.cli import main

if __name__ == "__main__":
    main()
