"""What the installed executables run."""

import multiprocessing
import os
import sys

multiprocessing.freeze_support()

# The loader has read this by now, and other programs must not get the libraries that are bundled.
if sys.platform == "linux":
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["QT_XCB_GL_INTEGRATION"] = "none"  # The window needs no graphics driver.

for stream in ("stdin", "stdout", "stderr"):
    if getattr(sys, stream) is None:  # As in the window's executable on Windows.
        setattr(sys, stream, open(os.devnull, "r+"))  # noqa: SIM115

from fieldsearch.base import workers  # noqa: E402

if sys.argv[1:] == [workers.AS_HELPER]:
    workers.serve()
else:
    from fieldsearch.__main__ import main

    main()
