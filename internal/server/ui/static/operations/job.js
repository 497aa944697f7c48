// Components shared by all jobs: state, pause control and workflow link.
import { html, useLayoutEffect } from '../shell/view.js';
import { capitalize } from '../shell/format.js';
import { useAction } from '../shell/hooks.js';
import { ActionButton, Badge, ErrorNotice } from '../shell/components.js';
import { request } from '../shell/request.js';
import { settings, user } from '../shell/settings.js';
import { hasOutage } from './unknown.js';

const errorLifetimeMs = 30_000;

const stateVariants = { running: 'success', idle: 'success', pausing: 'warning', paused: 'warning', stalled: 'error', stopped: 'error' };

export const describeJob = (job) => (job === 'verify' ? 'the verify job' : `the ${job}`);

export const StateBadge = ({ status: { state } }) => html`<${Badge} variant=${stateVariants[state]}>${capitalize(state)}<//>`;

export const LastError = ({ status: { lastError } }) => lastError && html`<p class="hint error-text">${capitalize(lastError)}</p>`;

// TemporalLink links to workflow in the Temporal UI or, without one, to the workflows that match query.
export function TemporalLink({ workflow, query, children = 'Temporal' }) {
  const suffix = workflow ? `/${encodeURIComponent(workflow)}` : `?${new URLSearchParams({ query })}`;
  return settings.workflowsUrl && html`<a class="external-link" href=${settings.workflowsUrl + suffix} target="_blank" rel="noreferrer">${children} ↗</a>`;
}

// useExpiringAction is useAction with an error that disappears after errorLifetimeMs, or when an outage ends.
export function useExpiringAction(report) {
  const action = useAction();
  const isOutage = hasOutage(report);
  useLayoutEffect(() => {
    if (!isOutage) action.clearError();
  }, [isOutage]);
  useLayoutEffect(() => {
    const timer = action.error && setTimeout(action.clearError, errorLifetimeMs);
    return () => clearTimeout(timer);
  }, [action.error]);
  return action;
}

// usePauseControl returns renderButton, which renders the pause or resume button of a job or partition, and the last error.
export function usePauseControl(job, report, onReport) {
  const action = useExpiringAction(report);
  function renderButton({ state, partitionId }) {
    const verb = state === 'paused' ? 'resume' : 'pause';
    const label = `${capitalize(verb)} ${partitionId ? `partition ${partitionId}` : describeJob(job)}`;
    const path = `api/operator/jobs/${job}/${verb}${partitionId ? `?partition=${partitionId}` : ''}`;
    return user.canWrite && state !== 'stopped' && state !== 'unknown' && html`
      <${ActionButton} action=${action} name=${label} class=${verb === 'resume' ? 'primary' : ''} aria-label=${label}
        onClick=${() => action.run(label, async () => onReport(await request('POST', path)))}>${capitalize(verb)}<//>`;
  }
  return { renderButton, error: action.error };
}

export const Job = ({ title, status, control, link, children }) => html`<section class="card job" aria-label=${title}>
  <header><h2>${title}</h2><${StateBadge} status=${status} /><span class="buttons">${link}${control.renderButton(status)}</span></header>
  <${ErrorNotice} error=${control.error} />
  <${LastError} status=${status} />
  ${children}
</section>`;
