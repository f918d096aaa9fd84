"""One module per operating system, which build.py runs in a virtual environment of pinned build tools."""
