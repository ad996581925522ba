"""Where the public recordings and tables are. They are not part of the project."""

import os
from pathlib import Path

DATA = Path(os.environ.get("SIGKIT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
