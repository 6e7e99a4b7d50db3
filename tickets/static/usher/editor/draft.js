// Keeps the server's draft the same as the canvas, through conflicts, outages and lost logins.

import { Backups } from "./backups.js";
import { showConflict, showOutdated } from "./conflicts.js";
import { button, messageOf } from "./dom.js";
import { download } from "./files.js";
import { canonical } from "./layout.js";
import { dismiss, notify, report, reportForNow, reporting } from "./notices.js";
import { get, post, ServerError } from "./server.js";
import { showOutage, showStanding } from "./standing.js";

const PAUSE_MS = 600;
const RETRY_MS = 2000;

export class Draft {
  /** @type {Opened} What the server last confirmed. */
  state;
  /** Tells this editor from the user's others. */
  tab = crypto.getRandomValues(new Uint32Array(4)).join("-");
  #canvas;
  #page;
  #backups;
  #timer = 0;
  /** @type {Promise<unknown>} Writes go one at a time, so that an older one never lands last. */
  #writing = Promise.resolve();
  /** The last write failed, or its answer was lost, so the server may hold anything. */
  #inDoubt = false;
  /**
   * @type {"" | "outdated" | "conflict"} Someone else has written since. In a conflict, nothing is
   *   saved until the author has chosen between their own work and the other's.
   */
  #trouble = "";
  #atRisk = false;
  /** @type {HTMLElement | undefined} What was said of the last replacement, while that is still so. */
  #said;
  /** @type {(() => void)[]} */
  #listeners = [];

  /**
   * @param {import("./canvas.js").Canvas} canvas
   * @param {EditData} page
   */
  constructor(canvas, page) {
    this.#canvas = canvas;
    this.#page = page;
    this.#backups = new Backups(page, this.tab);
    this.state = page.draft;
    this.open(page.draft);
    if (!page.mayDraft) return;
    canvas.onChange(() => this.#changed());
    canvas.onUnapplied(() => this.#changed());
    addEventListener("online", () => this.save());
    addEventListener("beforeunload", (event) => {
      if (!this.#isUnsaved()) return;
      event.preventDefault();
      this.#changed();
      this.save();
    });
    document.addEventListener("visibilitychange", () => this.save());
    this.#recover();
  }

  /** @param {() => void} listener Called when the server has confirmed another state. */
  onConfirm(listener) {
    this.#listeners.push(listener);
  }

  /** @param {Opened} opened */
  open(opened) {
    dismiss("unshown");
    try {
      this.#canvas.load(opened.workspace);
    } catch (error) {
      this.#canvas.load("{}");
      const text = `This handler cannot be shown, and an edit here replaces its draft. ${messageOf(error)}`;
      const keep = reporting("Nothing was exported.", async () =>
        download(opened.workspace, this.#page.name),
      );
      notify("unshown", "error", text, button("Export it", keep));
    }
    this.#confirmed({ ...opened, workspace: this.#canvas.text() });
  }

  /**
   * Has the server put something else in the draft's place, and offers to take that back. Rejects,
   * with the draft as it was, if someone has changed it since this editor last saw it.
   * @param {Replacement} replacement
   * @param {string} message What to say if that changed the draft.
   */
  replace(replacement, message, ifSame = "The draft is the same as that already.") {
    return this.#inTurn(async () => {
      const { replaced, back } = await this.#replace(replacement);
      if (replaced) {
        this.#offerBack(message, back ? { kind: "restore", source: back } : { kind: "discard" });
      } else if (this.#said?.firstChild?.textContent !== message || !this.#said.isConnected) {
        // After a double click, what the first click said is still so, and its offer must stay.
        this.#said = reportForNow(ifSame);
      }
    });
  }

  /** Puts the server's draft on the canvas. Unsaved work is first kept as a revision. */
  loadTheirs() {
    return this.#inTurn(async () => {
      const kept = await this.#adopt(await get("draft/"), this.state.workspace);
      if (!kept) return;
      const text = "This is their draft. Yours is kept under Revisions.";
      this.#offerBack(text, { kind: "restore", source: kept });
    });
  }

  /** @param {number} over The revision that the author was shown, and chose to save over. */
  keepMine(over) {
    return this.#inTurn(async () => {
      if (this.#trouble !== "conflict") return;
      this.#trouble = "";
      if (!(await this.#send(over))) return;
      this.#said = reportForNow("Yours is the draft. Theirs is kept under Revisions.");
    });
  }

  /** Resolves to the revision that is on the canvas, once the server has it. */
  async seenRevision() {
    if (!(await this.save())) throw new Error("The draft must be saved first.");
    return this.state.revision;
  }

  /** Resolves to `state` once no write is under way, or to nothing if there is unsaved work. */
  atRest() {
    return this.#inTurn(async () => (this.#isUnsaved() ? null : this.state));
  }

  /** Whether the canvas differs from the version that it was made from. */
  hasChanges() {
    return this.state.changed || this.#isUnsaved();
  }

  /** @param {Partial<Opened>} news Such as a publish or a rollback. */
  learn(news) {
    this.state = { ...this.state, ...news };
    this.#showState();
    for (const listener of this.#listeners) listener();
  }

  /** @param {Theirs} theirs A later revision than this editor's, which has nothing to save. */
  hear(theirs) {
    const { workspace, changed } = this.state;
    if (canonical(theirs.draft.workspace) === canonical(workspace)) {
      this.#confirmed({ ...theirs.draft, workspace });
      if (changed && !theirs.draft.changed) report("good", theirs.news);
      return;
    }
    this.#trouble = "outdated";
    this.#said?.remove();
    this.learn({ active: theirs.draft.active });
    showOutdated(this, this.#canvas, theirs);
  }

  /** Resolves to whether the server now has what is on the canvas. */
  save() {
    clearTimeout(this.#timer);
    return this.#inTurn(() => this.#flush());
  }

  /**
   * @template T
   * @param {() => Promise<T>} work
   */
  #inTurn(work) {
    const done = this.#writing.then(work);
    this.#writing = done.catch(() => {});
    return done;
  }

  async #flush() {
    return this.#trouble !== "conflict" && (!this.#isUnsaved() || this.#send());
  }

  #isUnsaved() {
    return this.#inDoubt || this.#canvas.text() !== this.state.workspace;
  }

  #edit() {
    const { revision, base } = this.state;
    return { workspace: this.#canvas.text(), revision, base };
  }

  #recover() {
    const backup = this.#backups.adopt();
    if (!backup) return;
    try {
      this.#canvas.check(backup.workspace);
    } catch (error) {
      const keep = button("Export them", () => download(backup.workspace, this.#page.name));
      report("error", `Your unsaved changes cannot be shown. ${messageOf(error)}`, keep);
      return;
    }
    // On its old revision, it conflicts with whatever others have saved since.
    this.state = { ...this.state, revision: backup.revision, base: backup.base };
    this.#inDoubt = true;
    this.#canvas.load(backup.workspace);
    this.#changed();
    report("good", "Your unsaved changes are back.");
  }

  #changed() {
    if (this.#isUnsaved()) {
      this.#atRisk = !this.#backups.keep(this.#edit());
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

  /** @param {number} [over] */
  async #send(over) {
    const edit = this.#edit();
    try {
      const saved = await post("save/", { ...edit, tab: this.tab, over });
      if (saved.revision !== edit.revision) this.#said?.remove();
      this.#confirmed({ ...saved, workspace: edit.workspace });
      return true;
    } catch (error) {
      await this.#failed(error);
      return false;
    }
  }

  /**
   * @param {Replacement} replacement
   * @returns {Promise<{ replaced: boolean, back: number | null }>}
   */
  async #replace(replacement) {
    if (replacement.kind === "import") this.#canvas.check(replacement.workspace);
    if (!(await this.#flush())) throw new Error("Your changes must be saved first.");
    const { revision, workspace } = this.state;
    try {
      const answer = await post("replace/", { ...replacement, revision, tab: this.tab });
      await this.#adopt(answer.draft, workspace);
      return answer;
    } catch (error) {
      // It may have been done all the same. Saving the canvas again then undoes it.
      if (codeOf(error) === "unreachable") await this.#failed(error);
      if (codeOf(error) === "conflict") this.hear(await get("theirs/"));
      throw error;
    }
  }

  /**
   * Opens a state of the server's. If the canvas is not as it was `saved`, that is first kept as a
   * revision, whose id this resolves to.
   * @param {Opened} opened
   * @param {string} saved
   */
  async #adopt(opened, saved) {
    let kept = 0;
    // The canvas can be edited during each request.
    for (let safe = saved; this.#canvas.text() !== safe; ) {
      const edit = this.#edit();
      kept = await post("set-aside/", { ...edit, tab: this.tab });
      safe = edit.workspace;
    }
    this.open(opened);
    return kept;
  }

  /**
   * @param {string} message
   * @param {Replacement} back
   */
  #offerBack(message, back) {
    const take = reporting("Nothing was taken back.", () =>
      this.#inTurn(async () => {
        if (!offer?.isConnected) return;
        await this.#replace(back);
        this.#said = reportForNow("The draft is as it was before.");
      }),
    );
    const offer = reportForNow(message, button("Take it back", take));
    this.#said = offer;
  }

  /** @param {Opened} state */
  #confirmed(state) {
    this.#inDoubt = false;
    this.#trouble = "";
    dismiss("saving");
    this.learn(state);
    this.#changed();
  }

  /** @param {unknown} error */
  async #failed(error) {
    this.#inDoubt = true;
    this.#changed();
    if (codeOf(error) === "conflict") {
      /** @type {Theirs} */
      const theirs = await get("theirs/").catch((failure) => this.#failed(failure));
      if (!theirs) return;
      this.#trouble = "conflict";
      this.#said?.remove();
      showConflict(this, this.#canvas, theirs);
      return;
    }
    this.#saveIn(RETRY_MS);
    showOutage(error, this.#atRisk, codeOf(error) === "logged_out" && this.#page.loginUrl);
  }

  #showState() {
    const pending = this.#isUnsaved() ? "Saving…" : !!this.#trouble && "Out of date";
    showStanding(this.state, this.#inDoubt ? "Not saved" : pending);
  }
}

/** @param {unknown} error */
function codeOf(error) {
  return error instanceof ServerError ? error.code : "";
}
