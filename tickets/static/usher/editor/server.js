// Calls to tickets/editor/api.py. Addresses are relative to the page.

import { pageData } from "./dom.js";

const TIMEOUT_MS = 30_000;
/** @type {PageData} */
const page = pageData();

export class ServerError extends Error {
  /**
   * @param {string} code The route's own, or `unreachable`.
   * @param {string} detail
   */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** @param {string} url */
export async function get(url) {
  return read(await send(url, {}));
}

/**
 * @param {string} url
 * @param {Blob | object} value
 * @param {RequestInit} [options]
 */
export async function post(url, value, options) {
  const body = value instanceof Blob ? value : JSON.stringify(value);
  const attempt = () => {
    const headers = { [page.tokenHeader]: page.token, "Content-Type": "application/json" };
    return send(url, { ...options, method: "POST", body, headers });
  };
  const response = await attempt();
  if (response.status !== 403 || isJson(response)) return read(response);
  // Logging in again, in another tab, has changed the CSRF token.
  page.token = (await get(page.tokenUrl)).token;
  return read(await attempt());
}

/**
 * @param {string} url
 * @param {RequestInit} options
 */
function send(url, options) {
  return fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new ServerError("unreachable", "The server cannot be reached.");
  });
}

/** @param {Response} response */
async function read(response) {
  if (!isJson(response)) {
    throw new ServerError("unreachable", `The server answered with status ${response.status}.`);
  }
  const value = await response.json().catch(() => {
    throw new ServerError("unreachable", "The server's answer was cut off.");
  });
  if (!response.ok) throw new ServerError(value.code, value.detail);
  return value;
}

/** @param {Response} response */
function isJson(response) {
  return response.headers.get("Content-Type")?.startsWith("application/json");
}
