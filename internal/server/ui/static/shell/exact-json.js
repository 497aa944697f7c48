// Lossless JSON numbers. A JavaScript number has only about 16 significant digits.

// parseExact returns each number as a JSON.rawJSON, which JSON.stringify writes unchanged.
export function parseExact(text) {
  return JSON.parse(text, (_, value, { source = '' }) => (typeof value === 'number' ? JSON.rawJSON(source) : value));
}

export const compactJSON = (text) => JSON.stringify(parseExact(text));
export const indentJSON = (text) => JSON.stringify(parseExact(text), null, 2);

/**
 * Returns the parser's message, or null if text is valid JSON.
 * @param {string} text
 */
export function getJSONError(text) {
  try {
    JSON.parse(text);
    return null;
  } catch (error) {
    return error.message;
  }
}

/** @param {string} text */
export const isJSON = (text) => getJSONError(text) === null;

const getSignificantDigits = (text) => text.replace(/e.*|\D/gi, '').replace(/^0+/, '').replace(/(?<!0)0+$/, '');

// isExactNumber reports whether the decimal text converts to a JavaScript number without losing a digit.
export const isExactNumber = (text) => getSignificantDigits(text) === getSignificantDigits(String(Number(text)));
