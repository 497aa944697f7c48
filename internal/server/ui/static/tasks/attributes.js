// The dialog that changes a task's dates, priority and candidates.
import { html, useState } from '../shell/view.js';
import { Dialog, ErrorNotice } from '../shell/components.js';
import { parseDate } from '../shell/format.js';
import { useAction } from '../shell/hooks.js';
import { updateTask } from './api.js';

// formatLocalTime returns the value of a datetime-local input.
function formatLocalTime(text) {
  if (!text) return '';
  const date = parseDate(text);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

const dateField = {
  tag: 'input', attributes: { type: 'datetime-local', max: '9999-12-30T00:00' }, format: formatLocalTime, parse: (text) => text && new Date(text).toISOString(),
};
// A name may contain commas, as a distinguished name does.
const namesField = {
  tag: 'textarea', attributes: { rows: 2, spellcheck: false, autocapitalize: 'none' },
  format: (names) => names?.join('\n') ?? '', parse: (text) => text.split('\n').map((name) => name.trim()).filter(Boolean),
};
const fields = [
  { name: 'dueDate', label: 'Due', ...dateField },
  { name: 'followUpDate', label: 'Follow-up', ...dateField },
  { name: 'priority', label: 'Priority, from 0 to 100', tag: 'input', attributes: { type: 'number', min: 0, max: 100, required: true }, format: String, parse: Number },
  { name: 'candidateGroups', label: 'Candidate groups, one per line', ...namesField },
  { name: 'candidateUsers', label: 'Candidate users, one per line', ...namesField },
];

// AttributesDialog takes a task of either API version. It sends only the edited fields, so it keeps other users' changes.
export function AttributesDialog({ taskKey, task, onSaved, onClose }) {
  const [initialTexts] = useState(() => Object.fromEntries(fields.map(({ name, format }) => [name, format(task[name])])));
  const [texts, setTexts] = useState(initialTexts);
  const action = useAction();
  async function saveChanges() {
    const edited = fields.filter(({ name }) => texts[name] !== initialTexts[name]);
    if (edited.length === 0) return true;
    return action.run('save', async () => {
      await updateTask(taskKey, Object.fromEntries(edited.map(({ name, parse }) => [name, parse(texts[name])])));
    });
  }
  return html`<${Dialog} title="Edit “${task.name ?? task.elementId}”" submitLabel=${action.busy ? 'Saving…' : 'Save'} confirmSubmit=${saveChanges} onSubmit=${onSaved} onClose=${onClose}>
    ${fields.map(({ name, label, tag, attributes }) => html`<label>${label}
      <${tag} ...${attributes} name=${name} defaultValue=${initialTexts[name]} onInput=${({ target: { value } }) => setTexts((previous) => ({ ...previous, [name]: value }))} />
    </label>`)}
    <${ErrorNotice} error=${action.error} />
  <//>`;
}
