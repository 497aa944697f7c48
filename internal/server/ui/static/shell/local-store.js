// Stores JSON values of the current user in localStorage, until they expire or the user signs out.
import { user } from './settings.js';

const maxAgeMs = 30 * 24 * 60 * 60 * 1000;
const applicationPrefix = `tidemark.input${new URL('.', location.href).pathname} `;
const userPrefix = `${applicationPrefix}${JSON.stringify(user.name)} `;

// localStorage throws if it is disabled or full.
function tryAccess(callback) {
  try {
    return callback();
  } catch {
    return undefined;
  }
}

const listKeys = (prefix) => tryAccess(() => Object.keys(localStorage).filter((key) => key.startsWith(prefix))) ?? [];
const readItem = (key) => tryAccess(() => JSON.parse(localStorage[key]));

for (const key of listKeys(applicationPrefix)) {
  if (!(readItem(key)?.expiryTime > Date.now())) localStorage.removeItem(key);
}

// A preference is a flag that applies to every user of the browser, and does not expire.
export const readPreference = (key) => Boolean(tryAccess(() => localStorage.getItem(key)));
export const writePreference = (key, isSet) => tryAccess(() => localStorage.setItem(key, isSet ? 'yes' : ''));

// LocalStore has one item for each key, so that tabs which write different keys do not overwrite each other.
export class LocalStore {
  #prefix;

  /** @param {...string} path the namespace, which contains the namespaces of longer paths */
  constructor(...path) {
    this.#prefix = userPrefix + path.map((part) => `${JSON.stringify(part)} `).join('');
  }

  /** @returns {[string, any][]} */
  getEntries() {
    return listKeys(this.#prefix).map((key) => [key.slice(this.#prefix.length), readItem(key)?.value]);
  }

  /** Reports whether value was stored. */
  set(key, value) {
    this.delete(key);
    return Boolean(tryAccess(() => (localStorage[this.#prefix + key] = JSON.stringify({ value, expiryTime: Date.now() + maxAgeMs }))));
  }

  delete(key) {
    tryAccess(() => localStorage.removeItem(this.#prefix + key));
  }

  clear() {
    for (const key of listKeys(this.#prefix)) localStorage.removeItem(key);
  }
}
