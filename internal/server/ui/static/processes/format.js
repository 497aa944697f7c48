// Formats the values of the process pages.
import { capitalize } from '../shell/format.js';

// formatConstant converts SERVICE_TASK to "Service task".
export const formatConstant = (name) => capitalize(name.toLowerCase().replaceAll('_', ' '));
export const formatProcessName = (item) => item.processDefinitionName ?? item.name ?? item.processDefinitionId;

const timestampFormat = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
export const formatTimestamp = (text) => (text ? timestampFormat.format(new Date(text)) : '');

/** @type {[string, number][]} */
const units = [['d', 86_400], ['h', 3600], ['min', 60], ['s', 1]];

// formatMilliseconds returns the two largest units, such as "2 h 47 min".
export function formatMilliseconds(milliseconds) {
  if (milliseconds < 999.5) return `${Math.round(milliseconds)} ms`;
  const seconds = Math.round(milliseconds / 1000);
  const index = units.findIndex(([, length]) => seconds >= length);
  const [[unit, unitSeconds], [nextUnit, nextSeconds] = ['', 1]] = units.slice(index);
  const remainder = Math.floor((seconds % unitSeconds) / nextSeconds);
  return `${Math.floor(seconds / unitSeconds)} ${unit}${remainder ? ` ${remainder} ${nextUnit}` : ''}`;
}

// getInterval returns the start and end of an instance or element in epoch milliseconds, or null if either is unknown.
export function getInterval({ state, startDate, endDate }) {
  if (!startDate || (!endDate && state !== 'ACTIVE')) return null;
  const start = Date.parse(startDate);
  return { start, end: Math.max(start, endDate ? Date.parse(endDate) : Date.now()) };
}

export function formatElapsedTime(item) {
  const interval = getInterval(item);
  return interval ? formatMilliseconds(interval.end - interval.start) : '';
}
