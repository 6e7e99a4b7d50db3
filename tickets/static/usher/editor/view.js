// The page of a published version, or of a pass that it made.

import { Canvas } from "./canvas.js";
import { messageOf, pageData } from "./dom.js";
import { report } from "./notices.js";
import { passPanel } from "./panels/pass.js";
import { pythonPanel } from "./panels/python.js";
import { showProblems } from "./problems.js";
import { showPanels } from "./sidebar.js";

/** @type {ViewData} */
const page = pageData();
const canvas = new Canvas(page);
try {
  canvas.load(page.workspace);
} catch (error) {
  report("error", messageOf(error));
}
const python = pythonPanel(canvas.workspace);
const pass = page.pathUrl && passPanel(canvas.workspace, page.pathUrl, page.mayPin);
showPanels(pass ? [pass, python] : [python]);
python.show(page.checked);
showProblems(canvas.workspace, page.checked.diagnostics);
