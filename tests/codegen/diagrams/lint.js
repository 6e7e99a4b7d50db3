// Reads {name: BPMN} as JSON, and prints what bpmnlint's recommended rules say of each.
import { text } from "node:stream/consumers";
import { BpmnModdle } from "bpmn-moddle";
import Linter from "bpmnlint/lib/linter.js";
import NodeResolver from "bpmnlint/lib/resolver/node-resolver.js";

const problems = [];
for (const [name, xml] of Object.entries(JSON.parse(await text(process.stdin)))) {
  const { rootElement, warnings } = await new BpmnModdle().fromXML(xml);
  problems.push(...warnings.map((each) => `${name}: ${each.message}`));
  // Some rules remember the ids that they have seen, so each file gets its own.
  const linter = new Linter({
    config: { extends: "bpmnlint:recommended" },
    resolver: new NodeResolver(),
  });
  for (const [rule, reports] of Object.entries(await linter.lint(rootElement))) {
    problems.push(...reports.map((each) => `${name}: ${rule}: ${each.id}: ${each.message}`));
  }
}
console.log(JSON.stringify(problems));
