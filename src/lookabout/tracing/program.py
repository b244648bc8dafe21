"""A program: for each routine, a tree of steps. web/library/program.js follows them.

A routine is run once for each way through its branches. Where it branches, calls or returns there
is a step, whose graph works out the arrays that the step needs.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import lookabout.tracing.functions  # noqa: F401
from lookabout.compute.routines import RECORDER
from lookabout.tracing.arrays import Traced, traced
from lookabout.tracing.nodes import GIVEN, Node, graph_of, needed_for, node
from lookabout.tracing.trees import flattened, rebuilt

Function = Callable[..., Any]
Kinds = tuple[tuple[np.dtype[Any], int], ...]  # the type of each array, and its number of axes


@dataclass(frozen=True)
class _Event:
    action: str  # "if", "call", "each", "ask" or "return"
    target: Any  # the way that was taken, or what is called
    args: tuple[Node, ...]
    results: tuple[Node, ...] = ()


@dataclass(frozen=True)
class _Routine:
    number: int
    outline: Hashable  # of its result
    paths: Sequence[str]
    kinds: Kinds


@dataclass
class _Step:
    event: _Event
    inputs: list[Node]
    outputs: dict[Node, None] = field(default_factory=dict)
    after: list["_Step"] = field(default_factory=list)  # for "if": when true, and when false


class Program:
    """`substitutes` has, for routines that cannot be traced, functions to trace in their place."""

    def __init__(self, substitutes: Mapping[Any, Function]) -> None:
        self.substitutes = {marked.__wrapped__: other for marked, other in substitutes.items()}
        self.graphs: dict[bytes, int] = {}
        self.routines: list[dict[str, Any]] = []
        self.entries: dict[str, dict[str, Any]] = {}
        self._traced: dict[Hashable, _Routine] = {}

    def add_entry(self, function: Function, **examples: Any) -> None:
        """For the browser to call by name, with arrays of the kinds that the examples have."""
        routine = self.routine(function, (), examples)
        names = {"takes": _ports(flattened(examples)[0]), "gives": routine.paths}
        self.entries[function.__name__] = {"routine": routine.number, **names}

    def routine(self, function: Function, args: Any, named: Any) -> _Routine:
        leaves, outline = flattened((args, named))
        key = (function, outline, kinds := _kinds_of(leaves))
        if key not in self._traced:
            self._traced[key] = self._trace(function, outline, kinds)
        return self._traced[key]

    def _trace(self, function: Function, outline: Hashable, kinds: Kinds) -> _Routine:
        given = _given(kinds, -1)
        ways, results = zip(*self._each_way(function, outline, given), strict=True)
        leaves, outlines = zip(*map(flattened, results), strict=True)
        if len(set(outlines)) > 1:
            raise TypeError(f"{function.__qualname__} returns records of different kinds")
        types = [np.result_type(*(one[path].dtype for one in leaves)) for path in leaves[0]]
        for events, own in zip(ways, leaves, strict=True):
            own.update(zip(own, map(traced, list(own.values()), types), strict=True))
            events.append(_Event("return", None, _nodes_of(own)))
        names = {one: f"v{number}" for number, one in enumerate(given)}
        self.routines.append(self._written(_steps(ways, 0, {}), names))
        return _Routine(len(self.routines) - 1, outlines[0], list(leaves[0]), _kinds_of(leaves[0]))

    def _each_way(
        self, function: Function, outline: Hashable, given: Sequence[Node]
    ) -> Iterator[tuple[list[_Event], Any]]:
        waiting: list[list[bool]] = [[]]
        while waiting:
            run = _Run(self, planned := waiting.pop())
            args, named = rebuilt(outline, map(Traced, given))
            token = RECORDER.set(run)
            try:
                result = function(*args, **named)
            finally:
                RECORDER.reset(token)
            waiting += [
                [*planned, *[True] * n, False] for n in range(len(run.decided) - len(planned))
            ]
            yield run.events, result

    def _written(self, step: _Step, names: dict[Node, str]) -> dict[str, Any]:
        def named(nodes: Any) -> dict[Node, str]:
            return {one: names.setdefault(one, f"v{len(names)}") for one in nodes}

        event = step.event
        written: dict[str, Any] = {"do": event.action, "what": event.target}
        if step.outputs:
            graph = graph_of(named(step.inputs), named(step.outputs))
            written["graph"] = self.graphs.setdefault(graph, len(self.graphs))
        written["with"] = [named([one])[one] for one in event.args]
        written["as"] = list(named(event.results).values())
        return written | {"then": [self._written(after, names) for after in step.after]}


class _Run:
    """One way through a routine. Past the `planned` branches, it takes every condition as true."""

    def __init__(self, program: Program, planned: Sequence[bool]) -> None:
        self._program, self._planned = program, iter(planned)
        self.events: list[_Event] = []
        self.decided: dict[Node, bool] = {}

    def decide(self, condition: Node) -> bool:
        if condition not in self.decided:
            self.decided[condition] = next(self._planned, True)
            self.events.append(_Event("if", self.decided[condition], (condition,)))
        return self.decided[condition]

    def call(self, function: Function, /, *args: Any, **named: Any) -> Any:
        if substitute := self._program.substitutes.get(function):
            return substitute(*args, **named)
        routine = self._program.routine(function, args, named)
        return self._note("call", routine.number, (args, named), routine.outline, routine.kinds)

    def each(self, function: Function, count: Any, *args: Any) -> Any:
        routine = self._program.routine(function, (count, *args), {})
        return self._note("each", routine.number, (count, *args), routine.outline, routine.kinds)

    def ask(self, name: str, named: Any, like: Any) -> Any:
        leaves, outline = flattened(like)
        target = name, tuple(flattened(named)[0]), _ports(leaves)
        return self._note("ask", target, named, outline, _kinds_of(leaves))

    def _note(self, action: str, target: Any, args: Any, outline: Hashable, kinds: Kinds) -> Any:
        """Routines change nothing, so the same call a second time has the same results."""
        asked = (action, target, _nodes_of(flattened(args)[0]))
        event = next((e for e in self.events if (e.action, e.target, e.args) == asked), None)
        if event is None:
            self.events.append(event := _Event(*asked, _given(kinds, len(self.events))))
        return rebuilt(outline, map(Traced, event.results))


def _steps(ways: Sequence[list[_Event]], depth: int, made_in: Mapping[Node, _Step]) -> _Step:
    """The tree of ways that agree up to `depth`. What an earlier step made, it now hands on."""
    event = ways[0][depth]
    made, used = needed_for(event.args, made_in)
    for one in used:
        if one in made_in:
            made_in[one].outputs[one] = None
    step = _Step(event, needed_for([a for a in event.args if a in made], made_in)[1])
    step.outputs.update(dict.fromkeys(one for one in event.args if one in made))
    made_in = dict.fromkeys(made, step) | dict(made_in)
    if event.action == "if":
        sides = ([way for way in ways if way[depth].target is side] for side in (True, False))
        step.after = [_steps(side, depth + 1, made_in) for side in sides]
    elif event.action != "return":
        step.after = [_steps(ways, depth + 1, made_in)]
    return step


def _given(kinds: Kinds, event: int) -> tuple[Node, ...]:
    return tuple(node(GIVEN, (), *kind, event=event, place=n) for n, kind in enumerate(kinds))


def _ports(leaves: Mapping[str, Traced]) -> tuple[tuple[str, str, int], ...]:
    return tuple((path, leaf.dtype.name, leaf.ndim) for path, leaf in leaves.items())


def _nodes_of(leaves: Mapping[str, Traced]) -> tuple[Node, ...]:
    return tuple(leaf.node for leaf in leaves.values())


def _kinds_of(leaves: Mapping[str, Traced]) -> Kinds:
    return tuple((leaf.dtype, leaf.ndim) for leaf in leaves.values())
