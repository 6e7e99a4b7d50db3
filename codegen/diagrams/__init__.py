"""Diagrams from the typed tree: blocks -> outline -> flow graph -> layout -> BPMN, Mermaid, SVG."""

from codegen.diagrams.bpmn import to_bpmn
from codegen.diagrams.graph import flow_graph
from codegen.diagrams.mermaid import status_map_to_mermaid, to_mermaid
from codegen.diagrams.statuses import Move, status_map_to_svg
from codegen.diagrams.svg import to_svg

__all__ = [
    "Move",
    "flow_graph",
    "status_map_to_mermaid",
    "status_map_to_svg",
    "to_bpmn",
    "to_mermaid",
    "to_svg",
]
