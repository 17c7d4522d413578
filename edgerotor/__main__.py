import sys

from edgerotor.cli import main

sys.exit(main())
