import { json } from "../exam/api.js";

/**
 * @template Reply
 * @param {string} path
 * @param {object} [body]
 * @returns {Promise<Reply>}
 */
export function post(path, body = {}) {
  return json(path, body);
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resume) => setTimeout(resume, ms));
}
