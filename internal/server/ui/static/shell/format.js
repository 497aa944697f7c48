// Formats numbers and times for display.

export const formatCount = (number) => number.toLocaleString('en');
// markLowerBound appends "+" to a count that was stopped at a limit.
export const markLowerBound = (text, isLowerBound) => (isLowerBound ? `${text}+` : text);
export const formatQuantity = (number, noun) => `${formatCount(number)} ${noun}${number === 1 ? '' : 's'}`;

// The task API writes the UTC offset without the colon that Date requires.
export const parseDate = (text) => new Date(text.replace(/\+0000$/, 'Z'));
export const formatDateTime = (text) => parseDate(text).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** @type {[string, number][]} */
const units = [['year', 31_536_000], ['month', 2_592_000], ['day', 86_400], ['hour', 3600], ['minute', 60], ['second', 1]];

// formatDuration rounds to the largest unit that fits.
export function formatDuration(seconds) {
  if (seconds < 1) return 'under a second';
  const [unit, unitSeconds] = units.find(([, length]) => seconds >= length) ?? ['second', 1];
  return formatQuantity(Math.round(seconds / unitSeconds), unit);
}

export function formatRelativeTime(text) {
  const seconds = (parseDate(text).getTime() - Date.now()) / 1000;
  if (Math.abs(seconds) < 60) return seconds > 5 ? 'within a minute' : 'just now';
  return seconds > 0 ? `in ${formatDuration(seconds)}` : `${formatDuration(-seconds)} ago`;
}

export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
