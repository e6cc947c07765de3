// Addresses are relative, so each one carries the token in the page's own path.

export const STOPPED = "fetometry has stopped. Start it again, with its icon or its command.";

export class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status 0 if nothing answered.
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new RequestError(STOPPED, 0);
  });
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response;
}

/** @param {string} path */
export async function get(path) {
  return (await request(path)).json();
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export async function post(path, body = {}) {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
