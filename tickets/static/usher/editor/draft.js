// Keeps the server's draft the same as the canvas, through conflicts, outages and lost logins.

import { Backups } from "./backups.js";
import { showConflict, showOutdated } from "./conflicts.js";
import { button, byId, el, messageOf } from "./dom.js";
import { download } from "./files.js";
import { dismiss, notify, report, reporting } from "./notices.js";
import { get, post, ServerError } from "./server.js";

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
  /** Nothing is saved until the author has chosen between their work and someone else's. */
  #inConflict = false;
  #atRisk = false;
  /** @type {Opened | null} The state that “Take it back” was last offered for. */
  #offered = null;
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
    addEventListener("online", () => this.save());
    addEventListener("beforeunload", (event) => {
      if (!this.#isUnsaved()) return;
      event.preventDefault();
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
      } else if (this.#offered?.revision !== this.state.revision) {
        // After a double click, what the first click said is still so, and its offer must stay.
        report("good", ifSame);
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
      if (!this.#inConflict) return;
      this.#inConflict = false;
      if (await this.#send(over)) report("good", "Yours is the draft. Theirs is under Revisions.");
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
    return !this.#inConflict && (!this.#isUnsaved() || this.#send());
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
      if (codeOf(error) === "conflict") showOutdated(this, this.#canvas, await get("theirs/"));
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
    const offered = this.state;
    const take = reporting("Nothing was taken back.", () =>
      this.#inTurn(async () => {
        // The second click of a double click finds the offer taken.
        if (this.#offered !== offered) return;
        await this.#replace(back);
        this.#offered = null;
        report("good", "The draft is as it was before.");
      }),
    );
    this.#offered = offered;
    report("good", message, button("Take it back", take));
  }

  /** @param {Opened} state */
  #confirmed(state) {
    this.#inDoubt = this.#inConflict = false;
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
      this.#inConflict = true;
      // What it said of the draft is no longer so.
      dismiss("done");
      showConflict(this, this.#canvas, theirs);
      return;
    }
    this.#saveIn(RETRY_MS);
    const login = el("a", { href: this.#page.loginUrl, target: "_blank" }, "Log in again");
    const kept = this.#atRisk ? "Keep this page open" : "Your work is kept in this browser";
    const text = `${messageOf(error)} ${kept}; it is saved as soon as it can be.`;
    notify("saving", "warning", text, ...(codeOf(error) === "logged_out" ? [login] : []));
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

/** @param {unknown} error */
function codeOf(error) {
  return error instanceof ServerError ? error.code : "";
}
