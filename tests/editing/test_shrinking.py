import pytest

from opsieve.editing.moves import renumbered
from opsieve.editing.shrink import by_size, descend
from opsieve.editing.shrink_numbers import lower_numbers
from opsieve.oracle.registry import SPECS
from opsieve.strategies.valid import minimal_case


def test_numbers_that_must_fall_together_are_lowered():
    accepted = []

    def accept(numbers):
        holds = numbers[0] == numbers[1] >= 3 and numbers[2] < 0
        accepted.extend([numbers] * holds)
        return holds

    lower_numbers([200, 200, -77, 9], accept)
    assert accepted[-1] == [3, 3, -1, 0]


def test_a_huge_threshold_is_approached_in_few_steps():
    asked = []

    def fails(draft):
        asked.append(draft)
        return draft.calls[0].operands[3].value.max(initial=0) > 1_500_000_000

    start = minimal_case("STRIDED_SLICE")
    small = descend(start.with_call(0, start.calls[0].with_values(3, [2**31 - 1])), fails, by_size)
    assert 1_500_000_000 < small.calls[0].operands[3].value.item() < 1_600_000_000
    assert len(asked) < 500


@pytest.mark.parametrize("op", SPECS)
def test_a_call_that_lacks_operands_can_be_given_plain_data(op):
    call = minimal_case(op).calls[0]
    for count in range(len(call.operands)):
        assert len(renumbered(call.with_operands(call.operands[:count])).operands) == count
