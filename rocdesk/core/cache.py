"""A cache that needs no invalidation and no size limit."""

from collections.abc import Callable, Hashable
from weakref import WeakValueDictionary


class weak_cache[**P, R]:
    """Decorate a pure function so that its result is reused for as long as another object references it.

    The displayed results reference everything that they were computed from, so an edit recomputes only what
    depends on it. No argument may reference the result, or be the result: neither would ever be freed.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._results: WeakValueDictionary[Hashable, R] = WeakValueDictionary()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result = self.peek(*args, **kwargs)
        if result is None:
            result = self._function(*args, **kwargs)
            self._results[args, tuple(kwargs.items())] = result
        return result

    def peek(self, *args: P.args, **kwargs: P.kwargs) -> R | None:
        """Return the cached result, or None without computing it."""
        return self._results.get((args, tuple(kwargs.items())))
