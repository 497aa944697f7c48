// Components shared by all pages.
import { html, useLayoutEffect, useRef } from './view.js';
import { capitalize, formatDateTime, formatRelativeTime } from './format.js';

export const Loading = () => html`<p class="loading" role="status">Loading…</p>`;

export const EmptyState = ({ title, children }) => html`<div class="empty"><strong>${title}</strong><div>${children}</div></div>`;

export const ErrorNotice = ({ error, onRetry, onDismiss }) => error && html`<p class="notice error" role="alert">
  <span>${capitalize(error.message)}</span>
  ${onRetry && html`<button onClick=${onRetry}>Try again</button>`}
  ${onDismiss && html`<button class="borderless" aria-label="Dismiss" onClick=${onDismiss}>✕</button>`}
</p>`;

// AsyncContent renders the result of useAsyncValue. Its child is a function that receives the loaded value.
export const AsyncContent = ({ result, children }) => html`
  <${ErrorNotice} error=${result.error} onRetry=${result.reload} />
  ${result.value === undefined ? !result.error && html`<${Loading} />` : children(result.value)}`;

// ActionButton ignores clicks while action (from useAction) is busy; a disabled button would lose the focus. It also
// ignores the second click of a double click, which may land on a button that has replaced the first.
export const ActionButton = ({ action, name, onClick, ...attributes }) => html`
  <button ...${attributes} aria-busy=${action.busy === name} aria-disabled=${Boolean(action.busy)}
    onClick=${(event) => !action.busy && event.detail < 2 && onClick()} />`;

export const Badge = ({ variant = '', children }) => html`<span class="badge ${variant}">${children}</span>`;

export const RelativeTime = ({ date }) => html`<time title=${formatDateTime(date)}>${formatRelativeTime(date)}</time>`;

// PropertyList renders the [label, value] entries whose value is not empty.
export const PropertyList = ({ entries }) => html`<dl class="property-list">
  ${entries.map(([label, value]) => (value || value === 0) && html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}
</dl>`;

// Dialog is open while it is rendered. If onSubmit is set, it is a form and passes its fields to onSubmit.
// It stays open if the optional confirmSubmit resolves to false.
export function Dialog({ title, submitLabel, cancelLabel = 'Cancel', confirmSubmit, onSubmit, onClose, children }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();
  async function handleSubmit(event) {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    if (confirmSubmit && !(await confirmSubmit() && dialog.current?.open)) return;
    close();
    onSubmit(fields);
  }
  return html`<dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
    <form onSubmit=${handleSubmit}>
      <h2>${title}</h2>
      ${children}
      <div class="buttons">
        <button type="button" onClick=${close}>${onSubmit ? cancelLabel : 'Close'}</button>
        ${onSubmit && html`<button class="primary">${submitLabel}</button>`}
      </div>
    </form>
  </dialog>`;
}
