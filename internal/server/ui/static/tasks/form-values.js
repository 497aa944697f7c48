// Converts values to and from form-js without losing precision. form-js supports only JavaScript numbers,
// so a number that would be rounded is passed as a string.
import { isExactNumber } from '../shell/exact-json.js';
import { isJSONNumber } from './number-text.js';

const isPlainObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value) && !JSON.isRawJSON(value);
const mapValues = (object, transform) => Object.fromEntries(Object.entries(object).map(([name, value]) => [name, transform(value, name)]));

// toFormValue converts a result of parseExact to form data.
export function toFormValue(value) {
  if (JSON.isRawJSON(value)) return isExactNumber(value.rawJSON) ? Number(value.rawJSON) : value.rawJSON;
  if (Array.isArray(value)) return value.map(toFormValue);
  return isPlainObject(value) ? mapValues(value, toFormValue) : value;
}

// restoreExactNumbers replaces every number that the form did not change with its original digits.
export function restoreExactNumbers(value, original) {
  if (JSON.isRawJSON(original)) return value === toFormValue(original) ? original : value;
  if (Array.isArray(value)) return value.map((item, i) => restoreExactNumbers(item, original?.[i]));
  return isPlainObject(value) ? mapValues(value, (member, name) => restoreExactNumbers(member, original?.[name])) : value;
}

// mergeHiddenProperties adds the properties of stored for which the form has no field.
export function mergeHiddenProperties(value, stored) {
  if (!isPlainObject(value) || !isPlainObject(stored)) return value;
  return { ...stored, ...mapValues(value, (member, name) => mergeHiddenProperties(member, stored[name])) };
}

// mergeChanges applies the differences between base and local to remote. If both changed a member, local takes precedence.
export function mergeChanges(base, local, remote) {
  if (JSON.stringify(base) === JSON.stringify(local)) return remote;
  if (![base, local, remote].every(isPlainObject)) return local;
  const getMember = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);
  return mapValues({ ...local, ...remote }, (_, name) => mergeChanges(getMember(base, name), getMember(local, name), getMember(remote, name)));
}

// convertNumberFields returns a copy of data in which the valid strings of number fields are JSON numbers.
export function convertNumberFields(form, data) {
  const copy = structuredClone(data);
  for (const { id, valuePath } of form.get('formFieldInstanceRegistry').getAllKeyed()) {
    const field = form.get('formFieldRegistry').get(id);
    const parent = valuePath.slice(0, -1).reduce((value, key) => value?.[key], copy);
    const text = parent?.[valuePath.at(-1)];
    if (field.type === 'number' && !field.serializeToString && typeof text === 'string' && isJSONNumber(text)) {
      parent[valuePath.at(-1)] = JSON.rawJSON(text);
    }
  }
  return copy;
}
