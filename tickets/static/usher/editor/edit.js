// The editor's page.

import { Canvas } from "./canvas.js";
import { keepChecked } from "./checking.js";
import { byId, oneAtATime, pageData } from "./dom.js";
import { Draft } from "./draft.js";
import { download, readFile, readPython } from "./files.js";
import { reporting } from "./notices.js";
import { examplesPanel } from "./panels/examples.js";
import { historyPanel } from "./panels/history.js";
import { revisionsPanel } from "./panels/revisions.js";
import { scenariosPanel } from "./panels/scenarios.js";
import { tryPanel } from "./panels/try.js";
import { typingPanel } from "./panels/typing.js";
import { PIN, PIN_ALL, pinAll, pinScenario } from "./pins.js";
import { keepPresent } from "./presence.js";
import { showProblems } from "./problems.js";
import { nothingSent, review } from "./publish.js";
import { watchRequests } from "./requests.js";
import { showPanels } from "./sidebar.js";

/** @type {EditData} */
const page = pageData();
const canvas = new Canvas(page, page.mayDraft ? page.toolbox : undefined);
const draft = new Draft(canvas, page);
const python = typingPanel(canvas, draft, page);
const scenarios = scenariosPanel(canvas, page);
if (page.mayDraft) scenarios.addAction(PIN, (scenario) => pinScenario(canvas, scenario));
if (page.mayDraft) scenarios.addOverallAction(PIN_ALL, (all) => pinAll(canvas, all));
const refreshPanel = showPanels([
  python,
  tryPanel(canvas, page),
  scenarios,
  examplesPanel(canvas, page),
  revisionsPanel(draft, page),
  historyPanel(draft, page),
]);
keepPresent(draft);

keepChecked(canvas, (checked) => {
  python.show(checked);
  showProblems(canvas.workspace, checked.diagnostics);
});

const refreshRequests = watchRequests();
function refresh() {
  refreshPanel();
  refreshRequests();
}

byId("publish").onclick = oneAtATime(
  reporting(nothingSent(page), () => review(canvas, draft, page, refresh)),
);
byId("export").onclick = reporting("Nothing was exported.", async () =>
  download(canvas.text(), page.name),
);

if (page.mayDraft) {
  const chooser = /** @type {HTMLInputElement} */ (byId("file"));
  chooser.onchange = reporting(
    "The file was not imported, and the draft is as it was.",
    async () => {
      const [file] = chooser.files ?? [];
      // Otherwise choosing the same file again, once it is mended, would be no change.
      chooser.value = "";
      if (!file) return;
      const workspace = await (/\.py$/i.test(file.name)
        ? readPython(file, canvas)
        : readFile(file));
      const same = `The draft is the same as ${file.name} already.`;
      const typed = canvas.unapplied ? " The Python that was not applied is under Revisions." : "";
      await draft.replace({ kind: "import", workspace }, `Imported ${file.name}.${typed}`, same);
    },
  );
  byId("import").onclick = () => chooser.click();
  byId("undo").onclick = () => canvas.workspace.undo(false);
  byId("redo").onclick = () => canvas.workspace.undo(true);
  byId("discard").onclick = reporting("Nothing was discarded.", () =>
    draft.replace({ kind: "discard" }, "The draft is discarded.", "There is no draft to discard."),
  );
}
