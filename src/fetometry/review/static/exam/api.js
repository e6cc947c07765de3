// Addresses are relative, so each one carries the token in the page's own path.

export const NO_REPLY = 0;
export const REFUSED = 400;
export const STALE = 409;
export const NOTHING_FOUND = 422;
const FORBIDDEN = 403;
const CLOSED = 410;

const STOPPED =
  "The review has stopped, so nothing can be changed. What was saved is safe. Start it again.";
const RESTARTED = "The review was started anew. What was saved is safe. Open it again.";

class RequestError extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @type {(error: unknown) => number} */
export const statusOf = (error) => Number(Object(error).status ?? NO_REPLY);

/** @type {(error: unknown) => string} */
export const textOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(path: string, options?: RequestInit) => Promise<Response>} */
export async function request(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new RequestError(STOPPED, NO_REPLY);
  });
  if (response.status === FORBIDDEN) throw new RequestError(RESTARTED, NO_REPLY);
  if (response.status === CLOSED) throw new RequestError(await response.text(), NO_REPLY);
  if (!response.ok) throw new RequestError(await response.text(), response.status);
  return response;
}

/**
 * With a body, it is a POST.
 * @template Reply
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Reply>}
 */
export async function json(path, body) {
  const response = await request(path, body && { method: "POST", body: JSON.stringify(body) });
  return response.json();
}
