"""VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE and CALL_ONCE."""

from collections.abc import Callable, Hashable
from hashlib import blake2b
from typing import Any

import numpy as np

from ...model.dtypes import RESOURCE
from ..arithmetic.result import Passed, check_passed_scales
from ..call import LEFT_OUT, Call, Operand
from ..notes import Notes
from ..spec import Gap, Input, Meaning, Rule, Spec, Validity
from ..subgraphs import ANY_DATA, SUBGRAPH_VALIDITY, Callee

HANDLE = Input("handle", "handle", ("resource",))
NAME_RULE = Meaning(
    "variable.name",
    "The output stands for the variable with this container and shared_name, in every subgraph.",
    {"variable.container": "The container is not empty.", "variable.long-name": "The name has over 15 characters."},
)
READ_RULE = Meaning(
    "variable.read",
    "The output is a copy of what the variable was last assigned, in this invocation or an earlier one. Operators run "
    "in the order of the file.",
    {"variable.several": "More than one variable has a value."},
)
ASSIGN_RULE = Meaning(
    "variable.assign",
    "The variable takes a copy of the value, with its shape, and keeps it from one invocation to the next.",
    {
        "variable.resized": "The variable had another shape before.",
        "variable.constant": "The value is a constant.",
    },
)
ONCE_RULE = Meaning(
    "call-once.result",
    "The subgraph runs the first time that an operator calls it, and never again. It has no inputs and no outputs.",
    {"variable.initialized": "A CALL_ONCE sets variables up."},
)
HANDLE_RULES = (
    Validity("variable.handle", "A handle is a resource."),
    Gap(
        "variable.odd",
        "A variable is read before it is assigned, which LiteRT refuses and TFLite Micro answers with zeros. Or it is "
        "assigned another type than it had, or its handle is an int32, as in the first files with variables.",
    ),
)


def handle(call: Call, notes: Notes) -> list[Passed]:
    container, name = (call.options[each] or "" for each in ("container", "shared_name"))
    notes.feature("variable.container", container)
    notes.feature("variable.long-name", len(name) > 15)
    digest = blake2b(repr((container, name)).encode(), digest_size=RESOURCE.itemsize).digest()
    return [Passed(Operand(np.frombuffer(digest, RESOURCE).reshape(())))]


def _key(call: Call, notes: Notes) -> Hashable:
    given = call.operands[0]
    if given.dtype == "int32":
        notes.give_up("variable.odd")
    if given.dtype != "resource":
        notes.stop("variable.handle", f"the handle is {given.dtype}")
    return given.value.tobytes()


def read(call: Call, notes: Notes) -> list[Passed]:
    state = call.context.state
    if (current := state.get(_key(call, notes))) is None:
        notes.give_up("variable.odd")
    notes.feature("variable.several", sum(isinstance(key, bytes) for key in state) > 1)
    check_passed_scales(call, outputs := [Passed(current)], notes)
    return outputs


def assign(call: Call, notes: Notes) -> list[Passed]:
    key, value = _key(call, notes), call.operands[1]
    before = call.context.state.get(key, value)
    if before.dtype != value.dtype or value.dtype not in ANY_DATA.plain:
        notes.give_up("variable.odd")
    notes.feature("variable.resized", before.shape != value.shape)
    notes.feature("variable.constant", value.constant)
    notes.state = {**call.context.state, key: value}
    return []


def call_once(call: Call, notes: Notes) -> list[Passed]:
    callee = Callee(call, notes)
    graph = callee.checked("init_subgraph", (), outputs=0)
    notes.feature("variable.initialized")
    if id(graph) not in call.context.state:
        callee.run("init_subgraph", ())
        before, after = call.context.state, callee.context.state
        notes.feature("variable.resized", any(x.shape != after[key].shape for key, x in before.items()))
        notes.state = {**after, id(graph): LEFT_OUT}
    return []


def spec(
    op: str, outputs: Callable[[Call, Notes], list[Passed]], rules: tuple[Rule, ...], *inputs: Input, **more: Any
) -> Spec:
    return Spec(
        op, inputs, outputs, rules, (), ranks=range(5), family="variables", types=ANY_DATA, only_picks=True, **more
    )


SPECS = [
    spec("VAR_HANDLE", handle, (NAME_RULE,), options={"container": None, "shared_name": None}),
    spec("READ_VARIABLE", read, (READ_RULE, *HANDLE_RULES), HANDLE),
    spec("ASSIGN_VARIABLE", assign, (ASSIGN_RULE, *HANDLE_RULES), HANDLE, Input("value")),
    spec("CALL_ONCE", call_once, (ONCE_RULE, *SUBGRAPH_VALIDITY), options={"init_subgraph": None}),
]
