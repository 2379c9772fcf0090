import pytest

from opsieve.strategies.factory import OperandFactory, Scope
from opsieve.strategies.operators.strided_slice.draw import far
from opsieve.strategies.source import Seeded


@pytest.mark.parametrize(("edge", "sign"), [(32769, 1), (-32770, -1)])
def test_a_far_bound_is_past_the_edge_even_where_the_index_type_ends_before_it(edge, sign):
    factory = OperandFactory(Seeded(1), Scope())
    for _ in range(300):
        factory.begin_call(("int32", "int16"))
        assert sign * far(factory, edge, sign) >= abs(edge)
