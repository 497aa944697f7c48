// The search box, sort order and filters of the task list.
import { html, useState } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { Dialog, ErrorNotice } from '../shell/components.js';
import { user } from '../shell/settings.js';
import { SearchBox } from '../search/box.js';
import { listTaskNames } from './api.js';
import { getActiveFilters, getQueue, filters, sortOrders } from './query.js';

// getChoices returns the [value, text] entries of filter, or undefined if it takes any text.
function getChoices(filter, taskNames, process) {
  const { choices, listChoices } = filter;
  if (!listChoices) return choices && Object.entries(choices);
  return [...new Map(listChoices(taskNames ?? [], process))].toSorted(([, a], [, b]) => a.localeCompare(b));
}

// Field keeps a value that is not among choices, so that applying the dialog cannot drop a filter unnoticed.
function Field({ filter: { name, title }, choices, value, onChange }) {
  const options = choices && (!value || choices.some(([choice]) => choice === value) ? choices : [[value, value], ...choices]);
  return html`<label>${title}
    ${options
      ? html`<select name=${name} value=${value} onChange=${(event) => onChange(event.target.value)}>
          <option value="">Any</option>
          ${options.map(([choice, text]) => html`<option key=${choice} value=${choice}>${text}</option>`)}
        </select>`
      : html`<input name=${name} defaultValue=${value} />`}
  </label>`;
}

function FilterDialog({ router, taskNames, onClose }) {
  const [values, setValues] = useState(() => Object.fromEntries(router.query));
  const setValue = (name, value) => setValues({ ...values, ...(name === 'process' && { name: '' }), [name]: value });
  return html`<${Dialog} title="Filters" submitLabel="Apply" onSubmit=${router.navigate} onClose=${onClose}>
    <${ErrorNotice} error=${taskNames.error} />
    <div class="fields">
      ${filters.map((filter) => html`<${Field} filter=${filter} choices=${getChoices(filter, taskNames.value, values.process)}
        value=${values[filter.name] ?? ''} onChange=${(value) => setValue(filter.name, value)} />`)}
    </div>
    <label>Variables to show in the list<input name="show" placeholder="amount, customer" defaultValue=${router.query.get('show') ?? ''} /></label>
    <p class="hint">The filters are part of this page’s address. Bookmark it to keep them, or send it to a colleague.</p>
  <//>`;
}

function Chips({ router, taskNames }) {
  const conditions = router.query.getAll('variable');
  const chips = [
    ...conditions.map((text) => [text, { variable: conditions.filter((other) => other !== text) }]),
    ...getActiveFilters(router.query).map((filter) => {
      const value = router.query.get(filter.name);
      return [`${filter.title}: ${new Map(getChoices(filter, taskNames)).get(value) ?? value}`, { [filter.name]: null }];
    }),
  ];
  return chips.length > 0 && html`<div class="chips">
    ${chips.map(([text, removal]) => html`
      <button aria-label="Remove the filter ${text}" onClick=${() => router.navigate(removal)}><span>${text}</span>×</button>`)}
  </div>`;
}

export function Filters({ router }) {
  const [dialogOpen, setDialogOpen] = useState(false);
  const { state } = getQueue(router.query).search;
  const needsNames = dialogOpen || router.query.has('process');
  const taskNames = useAsyncValue(async (signal) => (needsNames ? listTaskNames(state, signal) : []), [state, needsNames]);
  return html`<div class="filters">
    <${SearchBox} router=${router} />
    <select aria-label="Order" value=${router.query.get('sort') ?? ''} onChange=${(event) => router.navigate({ sort: event.target.value })}>
      ${sortOrders.map((order) => html`<option value=${order.name}>${order.title}</option>`)}
    </select>
    <button onClick=${() => setDialogOpen(true)}>Filters</button>
    ${user.canWrite && html`<a class="start-link" href="start" aria-label="Start a process" title="Start a process">+ Start</a>`}
    <${Chips} router=${router} taskNames=${taskNames.value} />
    ${dialogOpen && html`<${FilterDialog} router=${router} taskNames=${taskNames} onClose=${() => setDialogOpen(false)} />`}
  </div>`;
}
