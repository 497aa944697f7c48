// Parses and formats the text of a number field, in the browser's locale and without rounding.

const sampleParts = new Intl.NumberFormat(undefined, { numberingSystem: 'latn' }).formatToParts(1.5);
const decimalSeparator = sampleParts.find(({ type }) => type === 'decimal')?.value === ',' ? ',' : '.';
const groupSeparator = `[${decimalSeparator === ',' ? '.' : ','}\\s'’]`;

// The exponent is limited because form-js expands it when it validates an increment.
const exponentPattern = '(?<exponent>e[+-]?\\d{1,3})?';
// Groups of two digits are valid before the last group, as in the Indian 1,00,000.
const groupedIntegerPattern = `[1-9]\\d{0,2}(?:${groupSeparator}\\d{2,3})*${groupSeparator}\\d{3}`;
const numberPatterns = [
  new RegExp(`^(?<sign>[+-]?)(?<integer>${groupedIntegerPattern}|\\d*)(?:[${decimalSeparator}](?<fraction>\\d*))?${exponentPattern}$`, 'i'),
  new RegExp(`^(?<sign>[+-]?)(?<integer>\\d*)\\.(?<fraction>\\d*)${exponentPattern}$`, 'i'),
];

export const exampleNumber = decimalSeparator === ',' ? '1.500,25' : '1,500.25';

/** @param {string} text */
export const isJSONNumber = (text) => /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?$/i.test(text);

/**
 * Returns text as a JSON number, or null if it is not a number. A decimal point is also accepted in a
 * locale with a decimal comma, unless it could be a group separator there.
 * @param {string} text
 */
export function parseNumber(text) {
  const groups = numberPatterns.map((pattern) => pattern.exec(text.trim().replace('−', '-'))?.groups).find(Boolean);
  if (!groups) return null;
  const { sign, integer, fraction, exponent = '' } = groups;
  if (!integer && !fraction) return null;
  return `${sign === '-' ? '-' : ''}${integer.replace(/\D/g, '').replace(/^0+/, '') || '0'}${fraction ? `.${fraction}` : ''}${exponent}`;
}

/** @param {string} text a JSON number, or invalid input, which is returned unchanged */
export const formatNumber = (text) => (isJSONNumber(text) ? text.replace('.', decimalSeparator) : text);
