"""`make bench`: each figure beside its target. It fails if any target is missed.

`make bench BENCH=name` runs one part.
"""

import importlib
import sys
from pathlib import Path
from typing import Callable

from common import MISSED

# A module beside this one offers its parts in a dictionary of this name.
PARTS: dict[str, Callable[[], None]] = {}

if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.py")):
        PARTS.update(getattr(importlib.import_module(path.stem), "PARTS", {}))
    if set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"the parts are: {' '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
    if MISSED:
        sys.exit("\nMissed targets:\n  " + "\n  ".join(MISSED))
