"""Find photos by plain language. `docs/api.md` describes the public names; the rest is private.

The names are those of `api.py`. They are loaded at first use, so that a helper process that only
decodes photos does not wait for the whole library.
"""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

# ONNX Runtime reports to its maker unless this is set before anything loads it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from fieldsearch.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Python asks here before it imports a sub-package, and tools ask for special names.
        is_public = name == "__all__" or not name.startswith("_")
        if is_public and not find_spec(f"{__name__}.{name}"):
            api = import_module("fieldsearch.api")
            if hasattr(api, name):
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*globals(), *import_module("fieldsearch.api").__all__]
