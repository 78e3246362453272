import sys

from refold.cli.main import main

sys.exit(main())
