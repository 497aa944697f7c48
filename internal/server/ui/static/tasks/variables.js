// Shows and edits a task's variables as JSON text. Values are never converted to JavaScript numbers.
import { html, useLayoutEffect, useRef, useState } from '../shell/view.js';
import { compactJSON, getJSONError, indentJSON, isJSON } from '../shell/exact-json.js';
import { findErrorPosition } from '../shell/json-position.js';
import { LocalStore } from '../shell/local-store.js';
import { useWindowEvent } from '../shell/hooks.js';
import { Badge } from '../shell/components.js';

const formatValue = (text) => (isJSON(text) ? indentJSON(text) : text);

export function Variables({ variables }) {
  const stored = variables.filter(({ value }) => value !== null);
  return html`<section class="card variables">
    <h2>Variables</h2>
    ${stored.length === 0 && html`<p class="hint">This task has no variables.</p>`}
    ${stored.some(({ lastKnown }) => lastKnown) && html`<p class="hint">
      “Last known” is the process’s value. Variables that changed after this task ended are not shown.</p>`}
    ${stored.map(({ name, value, lastKnown }) => html`<div class="variable">
      <span class="name">${name} ${lastKnown && html`<${Badge} variant="warning">Last known<//>`}</span>
      <pre>${formatValue(value)}</pre>
    </div>`)}
  </section>`;
}

/**
 * stored is the task's current value, or null for a new variable.
 * @typedef {{ id: string, name: string, text: string, stored: string | null }} EditorRow
 */

// A draft must be valid JSON with a unique name, so invalid rows are stored in the browser.
export const openInvalidRowStore = (taskId) => new LocalStore(taskId, 'invalid rows');

/**
 * @param {import('./api.js').Variable[]} variables
 * @param {[string, EditorRow][]} invalidRows
 */
function createRows(variables, invalidRows) {
  /** @type {Map<string, EditorRow>} */
  const rows = new Map(variables.map(({ name, value, draft }) => {
    const id = value === null ? createRowId() : `stored ${name}`;
    return [id, { id, name, text: formatValue(draft ?? value ?? ''), stored: value && formatValue(value) }];
  }));
  for (const [id, { name, text }] of invalidRows.toSorted(([a], [b]) => a.localeCompare(b))) rows.set(id, { id, name, text, stored: rows.get(id)?.stored ?? null });
  return [...rows.values()];
}

const createRowId = () => `new ${Date.now()} ${Math.random()}`;
const isBlank = (row) => row.stored === null && row.name === '' && row.text === '';
const getName = (row) => (row.stored === null ? row.name.trim() : row.name);

function validateText(text) {
  if (text.trim() === '') return 'Give it a value.';
  const message = getJSONError(text);
  if (!message) return null;
  const { line, column } = findErrorPosition(text);
  // Removes the parser's own position and its excerpt of the text.
  const cause = message.replace(/^JSON.parse: |^JSON Parse error: |( in JSON)? at (position|line) .*|, (\.\.\.)?".*/gs, '');
  return `Invalid JSON at line ${line}, column ${column}: ${cause}. Text needs double quotes, as in "yes", and a number has no commas, as in 1500.25.`;
}

function validateRow(row, rows) {
  if (isBlank(row) || row.text === row.stored) return null;
  if (getName(row) === '') return 'Give the variable a name.';
  const isDuplicate = row.stored === null && rows.some((other) => other !== row && getName(other) === getName(row));
  return isDuplicate ? 'Another variable has this name.' : validateText(row.text);
}

// getChanges returns the JSON text of the changed, valid rows by name.
const getChanges = (rows) => new Map(rows
  .filter((row) => !isBlank(row) && row.text !== row.stored && !validateRow(row, rows))
  .map((row) => [getName(row), compactJSON(row.text)]));

function Row({ row, validationError, onChange, onRemove }) {
  const nameInput = useRef(/** @type {HTMLInputElement | null} */ (null));
  useLayoutEffect(() => {
    if (isBlank(row)) nameInput.current?.focus();
  }, []);
  const setText = (text) => onChange({ text });
  return html`<div class="variable">
    ${row.stored === null
      ? html`<input ref=${nameInput} aria-label="Name" placeholder="Name" value=${row.name} onInput=${(event) => onChange({ name: event.target.value })} />`
      : html`<span class="name">${row.name}</span>`}
    <div>
      <textarea aria-label="Value of ${row.name}" aria-invalid=${Boolean(validationError)} placeholder="JSON value" spellcheck=${false}
        rows=${Math.min(row.text.split('\n').length, 12)} value=${row.text} onInput=${(event) => setText(event.target.value)} />
      ${validationError && html`<p class="hint error-text">${validationError}</p>`}
    </div>
    ${row.stored === null
      ? html`<button class="borderless" onClick=${onRemove}>Remove</button>`
      : row.text !== row.stored && html`<button class="borderless" onClick=${() => setText(row.stored)}>Undo</button>`}
  </div>`;
}

export function VariableEditor({ variables, saver, collectValuesRef, onEdit }) {
  const invalidRowStore = openInvalidRowStore(saver.taskId);
  const [rows, setRows] = useState(() => createRows(variables, invalidRowStore.getEntries()));
  // If localStorage is full or disabled, invalid rows exist only in this page, so the browser asks before it is closed.
  const hasUnstoredRows = useRef(false);
  useWindowEvent('beforeunload', (event) => hasUnstoredRows.current && event.preventDefault());
  useLayoutEffect(() => {
    collectValuesRef.current = () => {
      if (rows.some((row) => validateRow(row, rows))) throw new Error('correct the marked variables first');
      return getChanges(rows);
    };
    return () => { collectValuesRef.current = null; };
  }, [rows]);

  function updateRows(newRows) {
    setRows(newRows);
    for (const row of rows) invalidRowStore.delete(row.id);
    hasUnstoredRows.current = newRows.filter((row) => validateRow(row, newRows) && !invalidRowStore.set(row.id, row)).length > 0;
    onEdit();
    const [previous, current] = [getChanges(rows), getChanges(newRows)];
    for (const name of new Set([...previous.keys(), ...current.keys()])) {
      if (current.get(name) === previous.get(name)) continue;
      const base = previous.get(name) ?? variables.find((variable) => variable.name === name)?.value;
      saver.scheduleSave(name, { value: current.get(name) ?? null, base: base ? compactJSON(base) : null });
    }
  }
  const addRow = () => setRows([...rows, { id: createRowId(), name: '', text: '', stored: null }]);

  return html`<section class="card variables editing">
    <h2>Variables</h2>
    ${rows.map((row) => html`<${Row} key=${row.id} row=${row} validationError=${validateRow(row, rows)}
      onChange=${(change) => updateRows(rows.map((other) => (other === row ? { ...row, ...change } : other)))}
      onRemove=${() => updateRows(rows.filter((other) => other !== row))} />`)}
    <button onClick=${addRow}>Add variable</button>
  </section>`;
}
