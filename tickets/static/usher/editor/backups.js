// Edits that the server has yet to confirm, kept in the browser for the next visit.

/** @typedef {{ workspace: string, revision: number, base: number | null }} Backup */

export class Backups {
  #prefix;
  #key;

  /**
   * @param {EditData} page
   * @param {string} tab Each open editor has its own backup, so none replaces another's.
   */
  constructor(page, tab) {
    this.#prefix = `usher:draft:${page.user}:${page.queue}:`;
    this.#key = this.#prefix + tab;
  }

  /**
   * Whether the browser had room for it.
   * @param {Backup} backup
   */
  keep(backup) {
    try {
      localStorage.setItem(this.#key, JSON.stringify(backup));
      return true;
    } catch {
      return false;
    }
  }

  drop() {
    localStorage.removeItem(this.#key);
  }

  /**
   * Takes over one that another editor has left.
   * @returns {Backup | null}
   */
  adopt() {
    const key = Object.keys(localStorage).find((each) => each.startsWith(this.#prefix));
    if (!key) return null;
    const backup = JSON.parse(localStorage.getItem(key) ?? "null");
    localStorage.removeItem(key);
    this.keep(backup);
    return backup;
  }
}
