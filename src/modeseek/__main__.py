"""``python -m modeseek``."""

from modeseek.cli import main

if __name__ == "__main__":
    main()
