"""BPMN 2.0 with its layout. It describes a handler, and no engine is meant to run it."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from codegen.diagrams.graph import Part, Shape
from codegen.diagrams.layout import Box, Layout, lay_out
from codegen.diagrams.outline import Kind

_NAMESPACES = {
    "xmlns": "http://www.omg.org/spec/BPMN/20100524/MODEL",
    "xmlns:bpmndi": "http://www.omg.org/spec/BPMN/20100524/DI",
    "xmlns:dc": "http://www.omg.org/spec/DD/20100524/DC",
    "xmlns:di": "http://www.omg.org/spec/DD/20100524/DI",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
}
_TAGS: dict[Kind, str] = {
    "start": "startEvent",
    "end": "endEvent",
    "catch": "intermediateCatchEvent",
    "boundary": "boundaryEvent",
    "break": "intermediateThrowEvent",
    "continue": "intermediateThrowEvent",
    "script": "scriptTask",
    "service": "serviceTask",
    "send": "sendTask",
    "call": "callActivity",
    "choice": "exclusiveGateway",
    "loop": "exclusiveGateway",
    "join": "exclusiveGateway",
    "race": "eventBasedGateway",
}
_MARGIN = 40
"""The diagram's distance from the origin, where viewers put their own controls."""


def to_bpmn(parts: list[Part]) -> str:
    layout = lay_out(parts)
    root = Element("definitions", _NAMESPACES, id="usher", targetNamespace="urn:usher:diagram")
    pools = SubElement(root, "collaboration", id="pools")
    functions = {
        part.shapes[0].step.about: f"{part.id}_process"
        for part in parts
        if part.strand.role == "function"
    }
    processes: list[Element] = []
    for part in parts:
        named = {"name": layout.texts[part.id].text} if part.strand.title else {}
        if _is_pool(part):
            process = f"{part.id}_process"
            SubElement(pools, "participant", named, id=part.id, processRef=process)
            holder = SubElement(root, "process", named, id=process, isExecutable="false")
            processes.append(holder)
        else:
            holder = SubElement(processes[0], "subProcess", named, id=part.id)
            holder.set("triggeredByEvent", "true")
        _fill(holder, part, layout, functions)
    diagram = SubElement(root, "bpmndi:BPMNDiagram", id="diagram")
    plane = SubElement(diagram, "bpmndi:BPMNPlane", id="plane", bpmnElement="pools")
    for part in parts:
        _draw(plane, part, layout)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _is_pool(part: Part) -> bool:
    return part.strand.role in ("main", "function")


def _fill(holder: Element, part: Part, layout: Layout, functions: dict[str, str]) -> None:
    links: dict[tuple[Shape, str], list[str]] = defaultdict(list)
    for arrow in part.arrows:
        links[arrow.target, "incoming"].append(arrow.id)
        links[arrow.source, "outgoing"].append(arrow.id)
    for shape in part.shapes:
        step, name = shape.step, layout.texts[shape.id].text
        element = SubElement(holder, _TAGS[step.kind], id=shape.id)
        if name:
            element.set("name", name)
        if shape.host:
            element.set("attachedToRef", shape.host.id)
        if step.kind == "call":
            element.set("calledElement", functions[step.about])
        if notes := [step.text] * (name != step.text) + step.notes:
            SubElement(element, "documentation").text = "\n".join(notes)
        for side in ("incoming", "outgoing"):
            for arrow_id in links[shape, side]:
                SubElement(element, side).text = arrow_id
        if step.retried:
            SubElement(element, "standardLoopCharacteristics")
        if step.trigger:
            trigger = SubElement(element, f"{step.trigger}EventDefinition")
            if step.trigger == "conditional":
                _expression(trigger, "condition", step.text)
    for arrow in part.arrows:
        ends = {"sourceRef": arrow.source.id, "targetRef": arrow.target.id}
        flow = SubElement(holder, "sequenceFlow", {"id": arrow.id, **ends})
        if arrow.label:
            flow.set("name", layout.texts[arrow.id].text)
            _expression(flow, "conditionExpression", arrow.label)


def _expression(parent: Element, tag: str, text: str) -> None:
    SubElement(parent, tag, {"xsi:type": "tFormalExpression"}).text = text


def _draw(plane: Element, part: Part, layout: Layout) -> None:
    def add(tag: str, name: str) -> Element:
        element = SubElement(plane, f"bpmndi:{tag}", {"id": f"{name}_di", "bpmnElement": name})
        if name in layout.boxes:
            _bounds(element, layout.boxes[name])
        for x, y in layout.routes.get(name, ()):
            SubElement(element, "di:waypoint", x=str(x + _MARGIN), y=str(y + _MARGIN))
        if name in layout.labels:
            _bounds(SubElement(element, "bpmndi:BPMNLabel"), layout.labels[name])
        return element

    add("BPMNShape", part.id).set("isHorizontal" if _is_pool(part) else "isExpanded", "true")
    for shape in part.shapes:
        element = add("BPMNShape", shape.id)
        if _TAGS[shape.step.kind] == "exclusiveGateway":
            element.set("isMarkerVisible", "true")
    for arrow in part.arrows:
        add("BPMNEdge", arrow.id)


def _bounds(parent: Element, box: Box) -> None:
    moved = box._replace(x=box.x + _MARGIN, y=box.y + _MARGIN)
    SubElement(parent, "dc:Bounds", {name: str(value) for name, value in moved._asdict().items()})
