"""SPLIT and SPLIT_V: cut an axis into equal pieces, or into pieces of given sizes."""

from ...model.errors import InvalidModelError
from ...model.graph import Options, Shape
from ..families import Selection
from ..kernel import DATA, INT32, INT32_64, Port
from ..parameter import Parameter


class _Splitting(Selection):
    def load(self, options: Options) -> None:
        self.output_count = options["num_splits"]
        if self.output_count < 1:
            raise InvalidModelError(f"num_splits must be at least 1, but is {self.output_count}")


class Split(_Splitting):
    operators = ("SPLIT",)
    ports = (Port("axis", INT32), DATA)

    def configure(self, axis: Parameter, shape: Shape) -> list[Shape]:
        along = self.wrap_axis(axis.scalar(), len(shape))
        size, rest = divmod(shape[along], self.output_count)
        if rest:
            raise InvalidModelError(f"num_splits {self.output_count} does not divide the size {shape[along]}")
        return self.cut(shape, along, [size] * self.output_count)


class SplitV(_Splitting):
    operators = ("SPLIT_V",)
    ports = (DATA, Port("size_splits", INT32_64), Port("axis", INT32))

    def configure(self, shape: Shape, size_splits: Parameter, axis: Parameter) -> list[Shape]:
        along = self.wrap_axis(axis.scalar(), len(shape))
        return self.cut(shape, along, self.resolve(size_splits.vector(self.output_count, at_least=-1), shape[along]))

    def resolve(self, sizes: list[int], total: int) -> list[int]:
        """One size may be -1, for what the others leave."""
        if sizes.count(-1) > 1:
            raise InvalidModelError("size_splits holds -1 more than once")
        given = sum(size for size in sizes if size != -1)
        if given > total or (given < total and -1 not in sizes):
            raise InvalidModelError(f"size_splits add up to {given}, but the axis has size {total}")
        return [total - given if size == -1 else size for size in sizes]
