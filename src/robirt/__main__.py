import sys

from robirt.cli import main

sys.exit(main())
