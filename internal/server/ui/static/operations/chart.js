// A uPlot chart of each partition's lag since the page was opened.
import { html, useLayoutEffect, useRef, useState } from '../shell/view.js';
import { useAsyncValue } from '../shell/hooks.js';
import { AsyncContent } from '../shell/components.js';
import { loadLibrary } from '../shell/request.js';

const historySeconds = 15 * 60;
const minRangeSeconds = 60;
const height = 190;
const metrics = { recordsBehind: 'Records behind', secondsBehind: 'Seconds behind' };

// Hue steps of the golden angle give adjacent partitions distinct colors, for any partition count.
export const getPartitionColor = (partitionId) => `hsl(${(122 + partitionId * 137.5) % 360} 62% 50%)`;

/**
 * Ignores the range that uPlot proposes, which spans years if there is only one sample.
 * @param {import('uplot')} plot
 * @returns {[number, number]}
 */
function getTimeRange({ data: [times] }) {
  const last = times[times.length - 1];
  return [Math.min(times[0], last - minRangeSeconds), last];
}

/** @returns {import('uplot').Options} */
function buildPlotOptions(partitionIds, width) {
  const axis = { stroke: '#77858f', grid: { stroke: '#77858f26', width: 1 }, ticks: { show: false }, font: '12px system-ui' };
  const formatTimeTicks = (_, times) => times.map((time) => new Date(time * 1000).toLocaleTimeString());
  const formatValueTicks = (_, values) => values.map((value) => value.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 1 }));
  return {
    width, height, legend: { show: false }, cursor: { show: false }, padding: [10, 36, 0, 0],
    scales: {
      x: { range: getTimeRange },
      y: { range: (_, min, max) => [0, Math.max(5, max * 1.1)] },
    },
    axes: [{ ...axis, values: formatTimeTicks, space: 110, size: 32, gap: 10 }, { ...axis, values: formatValueTicks, size: 46 }],
    series: [{}, ...partitionIds.map((id) => ({ stroke: getPartitionColor(id), width: 2 }))],
  };
}

function Plot({ partitionIds, data }) {
  const container = useRef(/** @type {HTMLElement | null} */ (null));
  const plot = useRef(/** @type {import('uplot') | null} */ (null));
  useLayoutEffect(() => {
    if (!container.current) return undefined;
    plot.current = new uPlot(buildPlotOptions(partitionIds, container.current.clientWidth), data, container.current);
    const resizeObserver = new ResizeObserver(([{ contentRect: { width } }]) => plot.current?.setSize({ width, height }));
    resizeObserver.observe(container.current);
    return () => {
      resizeObserver.disconnect();
      plot.current?.destroy();
    };
  }, [String(partitionIds)]);
  useLayoutEffect(() => { plot.current?.setData(data); }, [data]);
  return html`<div ref=${container} role="img" aria-label="Lag by partition over time. The table below has the latest values." />`;
}

export function LagChart({ at, partitions }) {
  const library = useAsyncValue(() => loadLibrary('uplot/uPlot.iife.min.js', 'uplot/uPlot.min.css'), []);
  const [metric, setMetric] = useState('recordsBehind');
  const samples = useRef(/** @type {{ time: number, partitions: Map<number, any> }[]} */ ([]));
  const time = Date.parse(at) / 1000;
  const sample = { time, partitions: new Map(partitions.map((partition) => [partition.partitionId, partition])) };
  samples.current = [...samples.current.filter((old) => old.time < time && old.time > time - historySeconds), sample];

  const partitionIds = [...sample.partitions.keys()];
  const data = [
    samples.current.map((entry) => entry.time),
    ...partitionIds.map((id) => samples.current.map((entry) => entry.partitions.get(id)?.[metric] ?? null)),
  ];
  return html`<div class="tabs">
      ${Object.entries(metrics).map(([name, title]) => html`<button aria-pressed=${name === metric} onClick=${() => setMetric(name)}>${title}</button>`)}
    </div>
    <div class="plot"><${AsyncContent} result=${library}>${() => html`<${Plot} partitionIds=${partitionIds} data=${data} />`}<//></div>
    ${samples.current.some((entry) => [...entry.partitions.values()].some((partition) => partition.atLeast)) && html`
      <p class="hint">A backlog was too large to count in time, so the chart shows a lower bound.</p>`}`;
}
