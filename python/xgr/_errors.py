"""An exception for each xgr_status that a caller may want to tell apart."""


class Error(Exception):
    """The base of all that xgr raises. The message names the thing at fault."""


class InvalidArgumentError(Error, ValueError):
    """The call is wrong: a type, a shape, an index or an option."""


class InvalidModelError(Error):
    """The file is damaged, or contradicts itself."""


class UnsupportedError(Error):
    """The model is valid, but needs something that xgr lacks."""


class NotFoundError(Error, LookupError):
    """No method, weight or option has that name."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed. The model stays usable."""


class LimitExceededError(Error):
    """A documented limit, or `arena_limit`."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class CancelledError(Error):
    """`Model.cancel` stopped the run."""


class PluginError(Error):
    """ExecuTorch cannot be switched over to xgr."""


OF_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: InvalidModelError,
    3: UnsupportedError,
    4: NotFoundError,
    5: OutOfMemoryError,
    6: LimitExceededError,
    7: FileError,
    10: CancelledError,
}
