// A task's form or, if it has none, its variables. Neither is polled, so that a refresh cannot overwrite input.
import { html, useState } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { AsyncContent } from '../shell/components.js';
import { isTransient } from '../shell/request.js';
import { getFormSchema, getVariables, hasStoredForm } from './api.js';
import { VariableEditor, Variables } from './variables.js';
import { Form, loadFormViewer } from './form.js';

async function loadContent(task, editable, saver, signal) {
  const loadForm = async () => ({ schema: (await Promise.all([getFormSchema(task, signal), loadFormViewer()]))[0] });
  const loadVariables = () => getVariables(task, signal);
  const [variables, form] = await Promise.all([
    editable ? saver.loadVariables(loadVariables) : loadVariables(),
    hasStoredForm(task) && loadForm().catch((formError) => (isTransient(formError) ? Promise.reject(formError) : { formError })),
  ]);
  return { variables, ...form };
}

function FormOrVariables({ task, loaded: { variables, schema, formError }, reload, ...editorProps }) {
  const [error, setError] = useState(formError);
  if (schema && !error) {
    return html`<${Form} schema=${schema} variables=${variables} onError=${setError} ...${editorProps} />
      <${Variables} variables=${variables} />`;
  }
  return html`
    ${error && html`<p class="notice warning" role="alert">
      <span>The form cannot be shown, so here are the task’s variables: ${error.message}</span>
      ${formError && html`<button onClick=${reload}>Try again</button>`}
    </p>`}
    ${task.formKey && !hasStoredForm(task) && html`<p class="notice"><span>This task’s form is kept elsewhere: <code>${task.formKey}</code></span></p>`}
    ${editorProps.editable ? html`<${VariableEditor} variables=${variables} ...${editorProps} />` : html`<${Variables} variables=${variables} />`}`;
}

// TaskContent reloads when editable changes, because the previous assignee may have saved a draft.
export function TaskContent({ task, ...editorProps }) {
  const [attempt, setAttempt] = useState(0);
  const content = useAsyncValue((signal) => loadContent(task, editorProps.editable, editorProps.saver, signal), [editorProps.editable, attempt]);
  return html`<div class="task-content"><${AsyncContent} result=${content}>${(loaded) => html`
    <${FormOrVariables} task=${task} loaded=${loaded} reload=${() => setAttempt(attempt + 1)} ...${editorProps} />`}
  <//></div>`;
}
