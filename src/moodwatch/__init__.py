"""Daily mood indices from social posts.

Each command has a function here that takes and returns pandas frames. They load on first use.
"""

import lazy_loader

# The names are listed in `__init__.pyi`, where type checkers read them too.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    from inspect import isfunction

    from moodwatch.arguments import checked

    found = _load(name)
    globals()[name] = found = checked(found) if isfunction(found) else found
    return found
