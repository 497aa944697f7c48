// HTTP requests to Tidemark. Paths are relative, so they resolve under the context path.
import { isJSON } from './exact-json.js';
import { user } from './settings.js';

/** @typedef {Error & { status?: number, outcome?: string, instance?: string, isNetworkError?: boolean }} RequestError */

/** @type {{ hasUserChanged: boolean, onChange: (isExpired: boolean) => void }} */
export const session = { hasUserChanged: false, onChange() {} };

// All tabs share the session cookie. The server returns 412 if the session's user is not the one in this header.
const expectedUserHeader = 'Tidemark-Expected-User';

/**
 * Reports whether repeating the request can succeed.
 * @param {RequestError} error
 */
export const isTransient = ({ isNetworkError, status = 0 }) => isNetworkError || status >= 500 || status === 401 || status === 429;

// Browsers limit the body of a keepalive request to 64 KiB, and a character takes up to three bytes.
const maxKeepaliveLength = 20_000;

/**
 * Returns the parsed response body, or throws a RequestError with the server's message.
 * @param {string} method
 * @param {string} path
 * @param {{ body?: unknown, signal?: AbortSignal, keepalive?: boolean, parse?: (text: string) => any }} [options]
 */
export async function request(method, path, { body, signal, keepalive = false, parse = parseResponse } = {}) {
  const text = JSON.stringify(body);
  let response;
  let responseText;
  try {
    response = await fetch(path, {
      method, signal, body: text,
      headers: { Accept: 'application/json', [expectedUserHeader]: encodeURIComponent(user.name), ...(text && { 'Content-Type': 'application/json' }) },
      keepalive: keepalive && text.length < maxKeepaliveLength,
    });
    responseText = await response.text(); // The connection can also fail after the headers.
  } catch (cause) {
    throw Object.assign(new Error('Tidemark cannot be reached', { cause }), { isNetworkError: true });
  }
  if (response.status === 412 && response.headers.has(expectedUserHeader) && !session.hasUserChanged) {
    session.hasUserChanged = true;
    location.reload();
  }
  session.onChange(response.status === 401);
  if (!response.ok) {
    const problem = (isJSON(responseText) && JSON.parse(responseText)) || {};
    const message = problem.message ?? problem.detail ?? problem.description ?? `the server returned status ${response.status}`;
    throw Object.assign(new Error(message), { status: response.status, outcome: problem.outcome, instance: problem.instance });
  }
  return response.status === 204 ? null : parse(responseText);
}

const libraryPromises = new Map();

// loadLibrary adds scripts and style sheets from lib/ to the page, once each.
export function loadLibrary(...files) {
  return Promise.all(files.map((file) => {
    if (!libraryPromises.has(file)) libraryPromises.set(file, addToPage(file));
    return libraryPromises.get(file);
  }));
}

function addToPage(file) {
  const url = `ui/lib/${file}`;
  const [tag, properties] = file.endsWith('.css') ? ['link', { rel: 'stylesheet', href: url }] : ['script', { src: url }];
  return new Promise((resolve, reject) => {
    const onerror = () => {
      libraryPromises.delete(file);
      reject(Object.assign(new Error('a part of the page could not be loaded'), { isNetworkError: true }));
    };
    // Prepended, so that the application's style sheets override the library's.
    document.head.prepend(Object.assign(document.createElement(tag), properties, { onload: resolve, onerror }));
  });
}

// API v2 returns this value for a start or creation date that it does not know.
const unknownDate = '1970-01-01T00:00:00Z';
const requiredDateFields = new Set(['startDate', 'creationDate', 'creationTime']);

function parseResponse(text) {
  return JSON.parse(text, (name, value) => (value === unknownDate && requiredDateFields.has(name) ? null : value));
}
