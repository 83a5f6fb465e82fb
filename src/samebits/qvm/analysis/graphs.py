"""A function's control flow or call tree, as data and as Graphviz text."""

from dataclasses import dataclass, field

from samebits.qvm.analysis.listing import cases_by_target, comments, instruction_lines, listed
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.flow import BytecodeBlock, Exit, function_at
from samebits.support.terminal import plain


@dataclass(frozen=True)
class Node:
    id: int
    lines: list[str]


@dataclass(frozen=True)
class Edge:
    source: int
    target: int
    label: str = ""


@dataclass(frozen=True)
class Graph:
    name: str
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)


def flow_graph(program: NamedImage, entry: int) -> Graph:
    """The blocks that can be reached, each with its annotated instructions."""
    graph, notes = Graph(program.label(entry)), comments(program, entry)
    for block in function_at(program.image, entry).reachable:
        lines = instruction_lines(program, range(block.start, block.end), notes)
        graph.nodes.append(Node(block.start, [line.lstrip() for line in lines]))
        labelled = zip(block.successors, _edge_labels(block), strict=True)
        graph.edges.extend(Edge(block.start, target, label) for target, label in labelled)
    return graph


def _edge_labels(block: BytecodeBlock) -> list[str]:
    if block.switch:
        cases = cases_by_target(block.switch)
        return [listed(cases[target]) for target in block.successors]
    return ["taken", "not taken"] if block.exit is Exit.BRANCH else [""] * len(block.successors)


def call_graph(program: NamedImage, entry: int, *, depth: int | None = None) -> Graph:
    """What the function calls directly, traps included, down to `depth` levels."""
    graph = Graph(program.label(entry))
    levels = {entry: 0}
    queue = [entry]
    for caller in queue:
        graph.nodes.append(Node(caller, [program.label(caller)]))
        if caller not in program.entries or levels[caller] == depth:
            continue
        for callee in program.callees(caller):
            graph.edges.append(Edge(caller, callee))
            if callee not in levels:
                levels[callee] = levels[caller] + 1
                queue.append(callee)
    return graph


def to_graphviz(graph: Graph) -> str:
    lines = [f'digraph "{_escaped(graph.name)}" {{', '  node [shape=box, fontname="monospace"];']
    for node in graph.nodes:
        label = "".join(f"{_escaped(line)}\\l" for line in node.lines)
        shape = ", shape=ellipse" if node.id < 0 else ""
        lines.append(f'  {node.id} [label="{label}"{shape}];')
    for edge in graph.edges:
        label = f' [label="{edge.label}"]' if edge.label else ""
        lines.append(f"  {edge.source} -> {edge.target}{label};")
    return "\n".join([*lines, "}"])


def _escaped(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities inside a quoted label."""
    return plain(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
