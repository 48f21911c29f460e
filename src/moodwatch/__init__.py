"""Daily mood indices from social posts.

Each command has a function here that takes and returns pandas frames. They load on first use.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, where type checkers read them too.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    found = _load(name)  # First, since importing a subpackage asks here and must stay quick.
    from inspect import isfunction

    from moodwatch.arguments import checked

    globals()[name] = found = checked(found) if isfunction(found) else found
    return found
