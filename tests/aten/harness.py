"""Writes .pte programs that call one operator each, with PyTorch's results beside them.

The programs are built from ExecuTorch's schema rather than exported, so that each operator is called as it is named and
is not decomposed. A case becomes these methods: NAME, with static shapes; NAME:dynamic, whose dims are all unknown at
load; NAME:computed, in which the program computes every number, if the case has any; and NAME:data, which returns the
inputs and then the expected outputs.
"""

from dataclasses import dataclass, field

import torch
from executorch.exir import schema
from executorch.exir._serialize._program import PTEFile, serialize_pte_binary
from executorch.exir.tensor import scalar_type_enum


@dataclass
class Const:
    """A tensor argument that is stored in the file, rather than passed as an input."""

    tensor: torch.Tensor


@dataclass
class Computed:
    """A number that reaches the operator through item() of an input, so that it is not known at load."""

    number: object


@dataclass
class Case:
    """One call. `arguments` and `keywords` are the operator's own, without its outs.

    `expected` replaces PyTorch's result, for an operator that only ExecuTorch defines. For one without a schema in
    torch.ops, `arguments` must be complete. A case that `refuses` must fail with those words in its message; its
    `expected` only gives the outs their types and ranks. `static_only` leaves out the dynamic method. `changes` has
    the new contents of the arguments that the operator writes to, by position; they are returned after the outs.
    `dynamic_only` leaves out the static method, for shapes that would be refused at load.
    """

    operator: str
    arguments: tuple
    keywords: dict = field(default_factory=dict)
    expected: object = None
    refuses: str = ""
    static_only: bool = False
    changes: dict = field(default_factory=dict)
    dynamic_only: bool = False


def case(
    operator, *arguments, expected=None, refuses="", static_only=False, changes=None, dynamic_only=False, **keywords
):
    name = operator if "::" in operator else f"aten::{operator}"
    return Case(name, arguments, keywords, expected, refuses, static_only, changes or {}, dynamic_only)


def _overloads(name):
    namespace, base = name.partition(".")[0].split("::")
    packet = getattr(getattr(torch.ops, namespace), base, None)
    return {
        f"{namespace}::{base}.{each}".removesuffix(".default"): getattr(packet, each)
        for each in (packet.overloads() if packet else [])
    }


def _inputs_of(operator):
    return [argument for argument in operator._schema.arguments if not argument.is_out]


def _plain(value):
    if isinstance(value, Const):
        return value.tensor.clone()
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    return value.number if isinstance(value, Computed) else value.clone() if torch.is_tensor(value) else value


def reference(call):
    """The result of the functional overload that takes the same arguments."""
    operator = _overloads(call.operator)[call.operator]
    wanted = [str(argument.type) for argument in _inputs_of(operator)]
    renamed = _overloads(call.operator.partition(".")[0] + "_functional")
    for other in (_overloads(call.operator) | renamed).values():
        arguments = other._schema.arguments
        fits = [str(each.type) for each in arguments[: len(wanted)]] == wanted
        if (
            fits
            and not any(each.is_out for each in arguments)
            and all(each.kwarg_only for each in arguments[len(wanted) :])
        ):
            return other(*_plain(call.arguments), **{key: _plain(value) for key, value in call.keywords.items()})
    raise LookupError(f"{call.operator} has no functional form; give `expected`")


def _all_arguments(call, operator):
    """Each argument, with the name of its type."""
    if operator is None:
        return [(value, "") for value in call.arguments]
    given = dict(zip((each.name for each in _inputs_of(operator)), call.arguments, strict=False)) | call.keywords
    values = [(given.get(each.name, each.default_value), str(each.type), each.N) for each in _inputs_of(operator)]
    return [([value] * size if size and isinstance(value, int) else value, kind) for value, kind, size in values]


class _Method:
    def __init__(self, name, buffers, dynamic=False, computes=False):
        self.computes, self.number_count = computes, 0
        self.buffers, self.dynamic, self.instructions, self.tensors = buffers, dynamic, [], []
        chains = [schema.Chain([], [], self.instructions, None)]
        self.plan = schema.ExecutionPlan(name, schema.ContainerMetadata("", ""), [], [], [], chains, [], [], [0, 0])

    def add(self, value):
        self.plan.values.append(schema.EValue(value))
        return len(self.plan.values) - 1

    def tensor(self, tensor, stored=False, keeps_order=True):
        order = list(tensor.dim_order()) if keeps_order and tensor.numel() else list(range(tensor.dim()))
        if stored:
            dense = tensor.resolve_conj().permute(order).reshape(-1).clone(memory_format=torch.contiguous_format)
            buffer = schema.Buffer(bytes(dense.untyped_storage()))
            self.buffers += [] if buffer in self.buffers[1:] else [buffer]
        dynamism = schema.TensorShapeDynamism(int(self.dynamic and not stored))
        kind, index = scalar_type_enum(tensor.dtype), self.buffers.index(buffer, 1) if stored else 0
        return self.add(
            schema.Tensor(
                kind,
                0,
                list(tensor.shape),
                order,
                False,
                layout=0,
                data_buffer_idx=index,
                allocation_info=None,
                shape_dynamism=dynamism,
            )
        )

    def call(self, operator, arguments):
        name, _, overload = operator.partition(".")
        callee, known = schema.Operator(name, overload), self.plan.operators
        known += [] if callee in known else [callee]
        self.instructions.append(schema.Instruction(schema.KernelCall(known.index(callee), arguments)))

    def listed(self, values, kind):
        if "Tensor" in kind or any(torch.is_tensor(each) or isinstance(each, Const) for each in values):
            return self.add(schema.OptionalTensorList([self.argument(each) for each in values]))
        if "bool" in kind:
            return self.add(schema.BoolList(list(values)))
        if "float" in kind:
            return self.add(schema.DoubleList([float(each) for each in values]))
        return self.add(schema.IntList([self.argument(each) for each in values]))

    def item(self, tensor):
        source, result = self.argument(tensor), self.add(schema.Int(0))
        self.call("aten::_local_scalar_dense", [source, result])
        return result

    def argument(self, value, kind=""):
        if torch.is_tensor(value):
            self.tensors.append(value)
            self.plan.inputs.append(self.tensor(value))
            return self.plan.inputs[-1]
        if isinstance(value, Const):
            return self.tensor(value.tensor, stored=True)
        if isinstance(value, Computed):
            return self.item(_as_tensor(value.number))
        if self.computes and isinstance(value, (bool, int, float)):
            self.number_count += 1
            return self.item(Const(_as_tensor(value).reshape(1)))
        if isinstance(value, (list, tuple)):
            return self.listed(value, kind)
        if isinstance(value, torch.dtype):
            return self.add(schema.Int(int(scalar_type_enum(value))))
        kinds = {bool: schema.Bool, int: schema.Int, float: schema.Double, str: schema.String}
        return self.add(schema.Null() if value is None else kinds[type(value)](value))

    def results(self, expected, operator):
        """Adds the outs and the return slot, as the exporter lays them out."""
        if not torch.is_tensor(expected) and not isinstance(expected, (list, tuple)):
            self.plan.outputs.append(self.add(schema.Int(0)))
            return self.plan.outputs
        self.plan.outputs.extend(self.tensor(each) for each in ([expected] if torch.is_tensor(expected) else expected))
        outs = [each for each in operator._schema.arguments if each.is_out] if operator else []
        if torch.is_tensor(expected):
            return self.plan.outputs * (2 if outs else 1)
        listed = self.add(schema.TensorList(self.plan.outputs))
        return [listed, listed] if len(outs) == 1 else [*self.plan.outputs, listed]


def _as_tensor(value):
    return (
        value
        if torch.is_tensor(value)
        else torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)
    )


def _methods(name, call, buffers):
    operator = _overloads(call.operator).get(call.operator)
    expected = call.expected if call.expected is not None else reference(call)
    methods = [_Method(name, buffers)] + ([] if call.static_only else [_Method(f"{name}:dynamic", buffers, True)])
    methods = methods[1:] if call.dynamic_only else methods
    methods.append(_Method(f"{name}:computed", buffers, call.dynamic_only, computes=True))
    for method in methods:
        arguments = [method.argument(value, kind) for value, kind in _all_arguments(call, operator)]
        method.call(call.operator, arguments + method.results(expected, operator))
        method.plan.outputs.extend(arguments[position] for position in call.changes)
    methods = methods if methods[-1].number_count else methods[:-1]
    data = _Method(f"{name}:data", buffers)
    results = list(expected) if isinstance(expected, (list, tuple)) else [expected]
    results += call.changes.values()
    data.plan.outputs.extend(data.tensor(_as_tensor(each), True, False) for each in methods[0].tensors + results)
    data.plan.outputs.append(data.argument(call.refuses))
    return [method.plan for method in [*methods, data]]


def program_bytes(cases):
    buffers = [schema.Buffer(b"")]
    plans = [plan for number, call in enumerate(cases) for plan in _methods(f"{number} {call.operator}", call, buffers)]
    program = schema.Program(0, plans, buffers, [], [], schema.SubsegmentOffsets(0, []))
    return bytes(serialize_pte_binary(PTEFile(program=program), extract_delegate_segments=True))
