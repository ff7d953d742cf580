"""How long a new user waits: for the help, and for the demo."""

import tempfile

from harness import affordlab, check

if __name__ == "__main__":
    print(f"  --help takes {affordlab('--help').seconds:.2f} s")
    with tempfile.TemporaryDirectory() as scratch:
        check("demo, minutes", affordlab("demo", "--out", scratch).seconds / 60, at_most=1)
