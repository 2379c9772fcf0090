import pytest

from .official import Bindings


@pytest.fixture(params=["tflite", "circle"])
def official(request):
    return Bindings(request.param)
