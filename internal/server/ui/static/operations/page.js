// The operations page: job status, problems and pause controls.
import { html, useLayoutEffect, useState } from '../shell/view.js';
import { capitalize, formatCount, formatDuration, markLowerBound, formatQuantity } from '../shell/format.js';
import { useAsyncValue } from '../shell/hooks.js';
import { EmptyState, AsyncContent } from '../shell/components.js';
import { request } from '../shell/request.js';
import { settings } from '../shell/settings.js';
import { BulkActions } from './bulk.js';
import { Gaps, Import } from './import.js';
import { TemporalLink, describeJob } from './job.js';
import { Rejections } from './rejections.js';
import { Runs } from './runs.js';
import { Archive, Sync, Verify } from './scheduled.js';
import { formatIfKnown, markStale, unknown } from './unknown.js';

const refreshIntervalMs = 3000;
// A report is stale once no newer one has arrived for this long, whether or not a request has failed.
const maxReportAgeMs = 20_000;
const requestTimeoutMs = 30_000;

// Problem messages enclose commands in backticks.
const renderInlineCode = (message) => message.split('`').map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));

function Problems({ report }) {
  const paused = [
    ...['import', 'archive', 'sync', 'verify'].map((job) => [describeJob(job), report[job]]),
    ...(report.import?.partitions ?? []).map((partition) => [`partition ${partition.partitionId}`, partition]),
    ...(report.bulkActions ?? []).map((action) => [`the bulk action ${action.id}`, action]),
  ].filter(([, status]) => status?.state === 'paused').map(([name]) => name);
  return html`<section class="problems" aria-label="Problems">
    ${report.isStale && html`<p class="notice warning" role="alert">
      This page is out of date. The last status is from ${new Date(report.at).toLocaleString()}, and the current state is unknown.
    </p>`}
    ${report.problems.map(({ message }) => html`<p class="notice error"><span>${renderInlineCode(capitalize(message))}</span></p>`)}
    ${paused.length > 0 && html`<p class="notice warning">Paused: ${paused.join(', ')}.</p>`}
    ${!report.isStale && report.problems.length + paused.length === 0 && html`<p class="notice success">Nothing needs your attention.</p>`}
  </section>`;
}

// Stat shows describe(value), which returns the text and its note, unless value is unknown.
function Stat({ label, value, describe, isError }) {
  const [text, note] = value === null ? [unknown, 'Unknown'] : describe(value);
  return html`<div class="card stat">
    <span class="muted">${label}</span><b class=${isError ? 'error-text' : ''}>${text}</b><span class="muted">${note}</span>
  </div>`;
}

function describeImportBacklog(partitions) {
  const records = partitions.reduce((sum, partition) => sum + partition.recordsBehind, 0);
  const seconds = Math.max(0, ...partitions.map((partition) => partition.secondsBehind));
  const atLeast = partitions.some((partition) => partition.atLeast);
  return [markLowerBound(formatCount(records), atLeast), records ? `Lag: ${atLeast ? 'at least ' : ''}${formatDuration(seconds)}` : 'Up to date'];
}

const describeRecordAge = (seconds) => [formatDuration(seconds), 'Since it was written'];
const describeArchiveBacklog = ({ instances, oldestSeconds }) => [formatCount(instances), instances ? `The oldest ended ${formatDuration(oldestSeconds)} ago` : 'Up to date'];
const describeLayers = (layers) => [formatCount(layers.reduce((sum, layer) => sum + layer.features, 0)), `In ${formatQuantity(layers.length, 'layer')}`];
const describeRejected = (count) => [formatCount(count), count ? 'Stored in full, listed below' : 'None'];

function Stats({ report }) {
  const isBacklogKnown = report.import?.partitions?.every((partition) => typeof partition.recordsBehind === 'number');
  return html`<div class="stats">
    ${report.import && html`
      <${Stat} label="Records to import" value=${isBacklogKnown ? report.import.partitions : null} describe=${describeImportBacklog} />
      <${Stat} label="Newest source record" value=${report.import.newestRecordAgeSeconds} describe=${describeRecordAge} />`}
    ${report.archive && html`<${Stat} label="Instances to archive" value=${report.archive.backlog} describe=${describeArchiveBacklog} />`}
    ${report.sync && html`<${Stat} label="Features" value=${report.sync.layers} describe=${describeLayers} />`}
    <${Stat} label="Rejected records" value=${report.rejected} describe=${describeRejected} isError=${report.rejected > 0} />
  </div>`;
}

function Servers({ report }) {
  const servers = [['Search cluster', report.target], ['Zeebe’s records', report.source], ['Temporal', report.temporal]];
  return html`<p class="servers muted">
    ${servers.map(([name, server]) => server && html`<span class=${server.error ? 'error-text' : ''}>${name}: ${server.address}${server.error && ' (unreachable)'}</span>`)}
    <span>Schema version ${formatIfKnown(report.schema?.version, String)}</span>
  </p>`;
}

const Report = ({ report, onReport, reload }) => html`
  <header>
    <h1>Operations</h1>
    <span class="muted">${report.indexPrefix} · as of ${new Date(report.at).toLocaleTimeString()}</span>
    <${TemporalLink} query="WorkflowId STARTS_WITH '${report.indexPrefix}-'">All workflows in Temporal<//>
  </header>
  <${Problems} report=${report} />
  <${Stats} report=${report} />
  ${report.import && html`<${Import} report=${report} onReport=${onReport} /><${Gaps} partitions=${report.import.partitions ?? []} />`}
  <div class="job-grid">
    ${report.archive && html`<${Archive} report=${report} onReport=${onReport} />`}
    ${report.sync && html`<${Sync} report=${report} onReport=${onReport} />`}
    ${report.verify && html`<${Verify} report=${report} onReport=${onReport} />`}
  </div>
  <${BulkActions} report=${report} />
  <${Runs} runs=${report.runs} />
  <${Rejections} report=${report} onRetried=${reload} />
  <${Servers} report=${report} />`;

const fetchReport = (signal) => request('GET', 'api/operator/status', { signal: AbortSignal.any([signal, AbortSignal.timeout(requestTimeoutMs)]) });

// useExpiry reports whether reportTime has not changed for maxReportAgeMs. It does not compare the server's clock with the browser's.
function useExpiry(reportTime) {
  const [expiredTime, setExpiredTime] = useState('');
  useLayoutEffect(() => {
    const timer = setTimeout(() => setExpiredTime(reportTime), maxReportAgeMs);
    return () => clearTimeout(timer);
  }, [reportTime]);
  return expiredTime === reportTime;
}

function Status() {
  const polled = useAsyncValue(fetchReport, [], refreshIntervalMs);
  const isStale = useExpiry(polled.value?.at) || Boolean(polled.error);
  // Pause and resume return a report that is newer than the cached one, which the server keeps serving for a few seconds.
  const [commandReport, setCommandReport] = useState(/** @type {{ at: string } | null} */ (null));
  const selectNewest = (report) => (commandReport && new Date(commandReport.at) >= new Date(report.at) ? commandReport : report);
  return html`<${AsyncContent} result=${polled}>${(report) => html`
    <${Report} report=${isStale ? markStale(selectNewest(report)) : selectNewest(report)} onReport=${setCommandReport} reload=${polled.reload} />`}<//>`;
}

export const Page = () => html`<main class="operations"><div>
  ${settings.operator ? html`<${Status} />` : html`<${EmptyState} title="This page is for operators">It needs the role <code>operator</code>.<//>`}
</div></main>`;
