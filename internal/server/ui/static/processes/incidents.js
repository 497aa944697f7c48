// The open incidents of a process instance and of the instances that it calls.
import { html, useRef, useState } from '../shell/view.js';
import { AsyncContent, Badge, RelativeTime } from '../shell/components.js';
import { getJSONError, indentJSON } from '../shell/exact-json.js';
import { useAsyncValue } from '../shell/hooks.js';
import { user } from '../shell/settings.js';
import { allItems, buildSort, getFullValue, getIncidentScopes, retryIncident, search, searchInstanceIncidents, selectPage, setVariable } from './api.js';
import { CommandDialog } from './commands.js';
import { PagedContent, ViewLink, getPaging, refreshIntervalMs } from './components.js';
import { formatConstant } from './format.js';
import { getElementName } from './model.js';

const retriedMessage = 'The incident was resolved. If its cause persists, a new incident appears.';

const ErrorMessage = ({ incident }) => html`<pre class="message" tabindex="0">${incident.errorMessage}</pre>`;

function RetryDialog({ commands, incident }) {
  const confirm = () => commands.runCommand(incident.incidentKey, retriedMessage, () => retryIncident(incident));
  return html`<${CommandDialog} commands=${commands} title="Retry the failed step?" submitLabel="Retry" onConfirm=${confirm}>
    <${ErrorMessage} incident=${incident} /><p>Zeebe runs the step again with the current variables.</p>
  <//>`;
}

// loadVisibleVariables returns the incident's scope, and by name the variables in it that no inner scope shadows.
async function loadVisibleVariables({ incidentKey, processInstanceKey }, signal) {
  const scopeKeys = await getIncidentScopes(incidentKey, signal);
  const { items } = await search('variables', { filter: { processInstanceKey, scopeKey: { $in: scopeKeys } }, page: allItems }, signal);
  const outermostFirst = items.toSorted((a, b) => scopeKeys.indexOf(b.scopeKey) - scopeKeys.indexOf(a.scopeKey));
  return { scopeKey: scopeKeys[0], variables: new Map(outermostFirst.map((variable) => [variable.name, variable])) };
}

function validateJSON({ target }) {
  target.setCustomValidity(getJSONError(target.value) ? 'Enter JSON. Text needs double quotes.' : '');
}

// ValueField starts with the full value of variable, or is empty without one.
function ValueField({ variable }) {
  const result = useAsyncValue(async (signal) => (variable ? indentJSON(await getFullValue(variable, signal)) : ''), []);
  return html`<${AsyncContent} result=${result}>${(text) => html`<label>Value, as JSON
    <textarea name="value" rows="5" required spellcheck=${false} defaultValue=${text} onInput=${validateJSON} />
  </label>`}<//>`;
}

function VariableFields({ variables }) {
  const [name, setName] = useState('');
  return html`<label>Variable
      <select name="existingName" value=${name} onChange=${(event) => setName(event.target.value)}>
        <option value="">New variable</option>
        ${[...variables.keys()].toSorted().map((existingName) => html`<option value=${existingName}>${existingName}</option>`)}
      </select>
    </label>
    ${!name && html`<label>Name <input name="newName" required autocomplete="off" autocapitalize="off" /></label>`}
    <${ValueField} key=${name} variable=${variables.get(name)} />`;
}

function EditDialog({ commands, incident }) {
  const result = useAsyncValue((signal) => loadVisibleVariables(incident, signal), []);
  const fieldset = useRef(/** @type {HTMLFieldSetElement | null} */ (null));
  function confirm() {
    const { existingName, newName, value } = Object.fromEntries(new FormData(fieldset.current?.form ?? undefined));
    if (value === undefined) return false;
    const name = String(existingName || newName).trim();
    return commands.runCommand(incident.incidentKey, retriedMessage, async () => {
      await setVariable(result.value?.scopeKey, existingName || name, value);
      await retryIncident(incident).catch((cause) => {
        throw new Error(`the variable ${name} was saved, but the retry did not succeed: ${cause.message}`, { cause });
      });
    });
  }
  return html`<${CommandDialog} commands=${commands} title="Edit a variable and retry" submitLabel="Save and retry" onConfirm=${confirm}>
    <${ErrorMessage} incident=${incident} />
    <fieldset ref=${fieldset}><${AsyncContent} result=${result}>${({ variables }) => html`<${VariableFields} variables=${variables} />`}<//></fieldset>
  <//>`;
}

function IncidentActions({ commands, incident }) {
  if (commands.completedKeys.includes(incident.incidentKey)) return html`<${Badge} variant="success">Resolved<//>`;
  return user.canWrite && html`<div class="buttons">
    <button onClick=${() => commands.openDialog(RetryDialog, { incident })}>Retry…</button>
    <button class="primary" onClick=${() => commands.openDialog(EditDialog, { incident })}>Edit variable and retry…</button>
  </div>`;
}

export function Incidents({ router, instance: { processInstanceKey }, model, commands }) {
  const paging = getPaging(router, 'incidentPage');
  const body = { filter: { state: 'ACTIVE' }, sort: buildSort('creationTime'), page: selectPage(paging.pageNumber) };
  const result = useAsyncValue((signal) => searchInstanceIncidents(processInstanceKey, body, signal), [body], refreshIntervalMs);
  const describeLocation = (incident) => (incident.processInstanceKey === processInstanceKey ? getElementName(model, incident.elementId) : html`
    ${incident.elementId} in <${ViewLink} router=${router} parameters=${{ instance: incident.processInstanceKey }}>${incident.processDefinitionId}<//>`);
  return html`<section class="card incidents" aria-label="Incidents">
    <${PagedContent} result=${result} paging=${paging} emptyTitle="There is no open incident">${({ items }) => html`<ul>
      ${items.map((incident) => html`<li key=${incident.incidentKey}>
        <div>
          <p><b>${describeLocation(incident)}</b> <span class="muted">${formatConstant(incident.errorType)}
            ${incident.creationTime && html` · <${RelativeTime} date=${incident.creationTime} />`}</span></p>
          <${ErrorMessage} incident=${incident} />
        </div>
        <${IncidentActions} commands=${commands} incident=${incident} />
      </li>`)}
    </ul>`}<//>
  </section>`;
}
