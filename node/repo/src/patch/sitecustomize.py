"""Makes Python import from a trial merge what it would have imported from a checkout.

An editable install leads to the checkout through a .pth file or an import hook, in whichever
environment the command picks. Python runs this file after those, since it is first on PYTHONPATH.
Python 2 must be able to parse it too, so its types are in comments.
"""
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence  # noqa: F401
    from importlib.machinery import ModuleSpec  # noqa: F401
    from types import ModuleType  # noqa: F401

HERE = os.path.dirname(__file__)


def within(path, folder):
    # type: (str, str) -> bool
    return (path + os.sep).startswith(folder + os.sep)


def redirect():
    # type: () -> None
    with open(os.path.join(HERE, "folders"), "rb") as listing:
        folders = [os.fsdecode(folder) for folder in listing.read().split(b"\0")]
    merge = folders[0]
    checkouts = folders[1:]
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]

    def in_merge(path):
        # type: (str) -> str | None
        """The same place in the merge, or None for what is not a checkout's own source."""
        path = os.path.realpath(path)
        if "site-packages" in path.split(os.sep):
            return None
        for checkout in checkouts:
            if within(path, checkout):
                for prefix in prefixes:
                    if within(path, prefix) and not within(checkout, prefix):
                        return None
                return merge + path[len(checkout):]
        return None

    def moved(folder):
        # type: (str) -> str
        counterpart = in_merge(folder)
        return counterpart if counterpart and os.path.exists(counterpart) else folder

    class Finder:
        @classmethod
        def find_spec(cls, name, path=None, target=None):
            # type: (str, Sequence[str] | None, ModuleType | None) -> ModuleSpec | None
            for finder in sys.meta_path[sys.meta_path.index(cls) + 1:]:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec:
                    return cls.redirected(spec)
            return None

        @staticmethod
        def redirected(spec):
            # type: (ModuleSpec) -> ModuleSpec | None
            if spec.has_location and spec.origin:
                counterpart = in_merge(spec.origin)
                if counterpart is None:
                    return spec
                if not os.path.exists(counterpart):
                    raise ModuleNotFoundError("The trial merge has no " + counterpart, name=spec.name)
                from importlib.util import spec_from_file_location
                return spec_from_file_location(spec.name, counterpart)
            # A namespace package has only folders.
            old = list(spec.submodule_search_locations or [])
            new = [moved(folder) for folder in old]
            if new != old:
                spec.submodule_search_locations = new
            return spec

    sys.path[:] = [moved(folder) for folder in sys.path]
    sys.meta_path.insert(0, Finder)


def run_the_hidden_sitecustomize():
    # type: () -> None
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    this = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = this


if sys.version_info >= (3, 6):  # noqa: UP036
    redirect()
    run_the_hidden_sitecustomize()
