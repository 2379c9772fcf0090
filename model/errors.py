"""Every way in which a model or its inputs can be rejected."""


class ModelError(Exception):
    """The base of all errors about a model or the inputs given to it."""


class MalformedModelError(ModelError):
    """The bytes are not a well-formed TFLite or Circle file."""


class InvalidModelError(ModelError):
    """An operator breaks a rule of its specification."""


class UnsupportedModelError(ModelError, NotImplementedError):
    """The model may be fine, but uses something outside opsieve's scope."""


class LimitError(ModelError):
    """The model exceeds one of the limits in `opsieve.model.limits`."""


class InputError(ModelError):
    """The arrays given do not fit the graph's inputs."""
