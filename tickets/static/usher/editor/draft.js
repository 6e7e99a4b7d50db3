// Keeps the server's draft the same as the canvas, through conflicts, outages and lost logins.

import { Backups } from "./backups.js";
import { button, byId, el, messageOf } from "./dom.js";
import { download } from "./files.js";
import { dismiss, notify, report, reporting } from "./notices.js";
import { get, post, ServerError } from "./server.js";

const PAUSE_MS = 600;
const RETRY_MS = 2000;

export class Draft {
  /** @type {Opened} What the server last confirmed. */
  state;
  #canvas;
  #page;
  #tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #backups;
  #timer = 0;
  /** Saves go one at a time, so that an older one never lands last. */
  #saving = Promise.resolve(true);
  /** The last save failed, or its answer was lost, so the server may hold anything. */
  #inDoubt = false;
  #atRisk = false;

  /**
   * @param {import("./canvas.js").Canvas} canvas
   * @param {EditData} page
   */
  constructor(canvas, page) {
    this.#canvas = canvas;
    this.#page = page;
    this.#backups = new Backups(page, this.#tab);
    this.state = page.draft;
    this.open(page.draft);
    if (!page.mayDraft) return;
    canvas.onChange(() => this.#changed());
    addEventListener("online", () => this.save());
    addEventListener("beforeunload", (event) => {
      if (this.#isUnsaved() && this.#atRisk) event.preventDefault();
    });
    document.addEventListener("visibilitychange", () => this.save());
    this.#recover();
  }

  /** @param {Opened} opened */
  open(opened) {
    dismiss("unshown");
    try {
      this.#canvas.load(opened.workspace);
    } catch (error) {
      this.#canvas.load("{}");
      const text = `This handler cannot be shown, and an edit here replaces its draft. ${messageOf(error)}`;
      const keep = reporting("Nothing was exported.", () =>
        download(opened.workspace, this.#page.name),
      );
      notify("unshown", "error", text, button("Export it", keep));
    }
    this.#confirmed({ ...opened, workspace: this.#canvas.text() });
  }

  /**
   * Puts another workspace on the canvas, as an edit that can be taken back.
   * @param {string} text
   * @param {string} message
   */
  replace(text, message, base = this.state.base) {
    const before = { text: this.#canvas.text(), base: this.state.base };
    this.#canvas.load(text);
    this.state.base = base;
    this.#changed();
    const undo = () => this.replace(before.text, "The draft is as it was before.", before.base);
    report("good", message, button("Take it back", undo));
  }

  /** Whether the canvas differs from the version that it was made from. */
  hasChanges() {
    return this.state.changed || this.#isUnsaved();
  }

  /** @param {Partial<Opened>} news After a publish or a rollback. */
  learn(news) {
    Object.assign(this.state, news);
    this.#showState();
  }

  /** Resolves to whether the server now has what is on the canvas. */
  save(overwrite = false) {
    clearTimeout(this.#timer);
    this.#saving = this.#saving.then(() => !this.#isUnsaved() || this.#send(overwrite));
    return this.#saving;
  }

  #isUnsaved() {
    return this.#inDoubt || this.#canvas.text() !== this.state.workspace;
  }

  #recover() {
    const backup = this.#backups.adopt();
    if (!backup) return;
    // On its old revision, it conflicts with whatever others have saved since.
    this.state.revision = backup.revision;
    try {
      this.replace(backup.workspace, "Your unsaved changes are back.", backup.base);
    } catch (error) {
      report("error", `Your unsaved changes cannot be shown. ${messageOf(error)}`);
    }
  }

  #changed() {
    const { revision, base } = this.state;
    if (this.#isUnsaved()) {
      this.#atRisk = !this.#backups.keep({ workspace: this.#canvas.text(), revision, base });
      this.#saveIn(PAUSE_MS);
    } else {
      this.#backups.drop();
    }
    this.#showState();
  }

  /** @param {number} delay */
  #saveIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), delay);
  }

  /** @param {boolean} overwrite */
  async #send(overwrite) {
    const workspace = this.#canvas.text();
    const { revision, base } = this.state;
    try {
      const saved = await post("save/", { workspace, revision, base, tab: this.#tab, overwrite });
      // A base that changed during the request belongs to a newer edit.
      const newer = this.state.base === base ? {} : { base: this.state.base };
      this.#confirmed({ ...saved, ...newer, workspace });
      return true;
    } catch (error) {
      this.#inDoubt = true;
      this.#changed();
      this.#explain(error);
      return false;
    }
  }

  /** @param {Opened} state */
  #confirmed(state) {
    this.state = state;
    this.#inDoubt = false;
    dismiss("saving");
    this.#changed();
  }

  /** @param {unknown} error */
  #explain(error) {
    const code = error instanceof ServerError ? error.code : "";
    const cause = messageOf(error);
    if (code === "conflict") {
      clearTimeout(this.#timer);
      const theirs = reporting("Their draft was not loaded.", () => this.#takeTheirs());
      const choices = [button("Load theirs", theirs), button("Keep mine", () => this.save(true))];
      notify("saving", "warning", `${cause} Yours is not saved.`, ...choices);
      return;
    }
    this.#saveIn(RETRY_MS);
    const login = el("a", { href: this.#page.loginUrl, target: "_blank" }, "Log in again");
    const kept = this.#atRisk ? "Keep this page open" : "Your work is kept in this browser";
    const text = `${cause} ${kept}; it is saved as soon as it can be.`;
    notify("saving", "warning", text, ...(code === "logged_out" ? [login] : []));
  }

  async #takeTheirs() {
    /** @type {Opened} */
    const theirs = await get("draft/");
    this.replace(theirs.workspace, "This is their draft.", theirs.base);
    this.#confirmed(theirs);
  }

  #showState() {
    const { changed, active, base } = this.state;
    const unchanged = active ? "No changes" : "Nothing drawn yet";
    const saved = changed ? "Draft saved" : unchanged;
    byId("saved").textContent = this.#inDoubt ? "Not saved" : this.#isUnsaved() ? "Saving…" : saved;
    const isBehind = active && base && base !== active;
    const version = isBehind ? `From v${base}, but v${active} is active` : `v${active} is active`;
    byId("active").textContent = active ? version : "Not published";
    byId("active").classList.toggle("warning", !!isBehind);
  }
}
