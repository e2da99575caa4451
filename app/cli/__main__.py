"""`python -m gradwire.app.cli`"""

from . import main

main()
