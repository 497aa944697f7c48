// Parses the text of the search box into a key, words and variable conditions. Numbers stay text, so that no digit is lost.
import { compactJSON, isJSON } from '../shell/exact-json.js';

/**
 * operator and values are as in API v2. description completes the sentence that starts with name.
 * @typedef {{ name: string, operator: string, values: string[], description: string }} Condition
 * @typedef {{ key?: string, words: string[], conditions: Condition[], error?: string }} Search
 */

const maxTextLength = 2000;
const maxKey = 2n ** 63n - 1n;
// A key contains its partition's number above bit 51, so it has at least 16 digits.
const keyPattern = /^[1-9]\d{15,}$/;
const numberPattern = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const quoted = String.raw`"(?:[^"\\]|\\.)*"`;
const termPattern = new RegExp(String.raw`(${quoted}|[^\s=!<>~"]*)\s*([=!<>]=|[=<>~])\s*(${quoted}(?!\S)|\S*)|${quoted}|\S+`, 'g');

const comparisons = { '>': ['$gt', 'is greater than'], '>=': ['$gte', 'is at least'], '<': ['$lt', 'is less than'], '<=': ['$lte', 'is at most'] };

// normalizeQuotes replaces the typographic quotes that phone keyboards insert, unless the text has straight ones.
const normalizeQuotes = (text) => (text.includes('"') ? text : text.replace(/[“”„]/g, '"'));

function unquote(text) {
  if (!text.startsWith('"')) return text;
  if (text.length < 2 || !text.endsWith('"')) throw new SyntaxError(`${text} has no closing double quote.`);
  return isJSON(text) ? JSON.parse(text) : text.slice(1, -1);
}

/**
 * Returns the condition that the variable name equals operand. An unquoted operand also matches as text.
 * @returns {Condition}
 */
export function buildEquality(name, operand, isNegated = false) {
  const isText = operand.startsWith('"') || !isJSON(operand);
  const text = unquote(operand);
  return {
    name,
    operator: isNegated ? '$notIn' : '$in',
    values: isText ? [JSON.stringify(text)] : [compactJSON(operand), JSON.stringify(operand)],
    description: `${isNegated ? 'is not' : 'is'} ${isText ? `the text “${text}”` : `${operand}, also as text`}`,
  };
}

/** @returns {Condition} */
function parseCondition(name, symbol, operand) {
  if (!name) throw new SyntaxError(`Put a variable’s name before ${symbol}, as in amount${symbol}1000.`);
  if (!operand) throw new SyntaxError(`Put a value after ${name}${symbol}`);
  if (symbol === '~') {
    const text = unquote(operand);
    const pattern = JSON.stringify(text).slice(1, -1).replace(/[\\*?]/g, String.raw`\$&`);
    return { name, operator: '$like', values: [`*${pattern}*`], description: `contains “${text}”, in the same case` };
  }
  if (!(symbol in comparisons)) return buildEquality(name, operand, symbol === '!=');
  if (!numberPattern.test(operand)) throw new SyntaxError(`${symbol} compares numbers such as 1500.25, and “${operand}” is not one.`);
  const [operator, phrase] = comparisons[symbol];
  return { name, operator, values: [operand], description: `${phrase} ${operand}` };
}

function parseKey(text, previousKey) {
  if (BigInt(text) > maxKey) throw new SyntaxError(`${text} is too large for a key. To find it in a variable, write name=${text}.`);
  if (previousKey) throw new SyntaxError('Search for one key at a time.');
  return text;
}

/**
 * Returns only error, and no terms, if text is invalid.
 * @param {string} text
 * @returns {Search}
 */
export function parseSearch(text) {
  /** @type {Search} */
  const search = { words: [], conditions: [] };
  try {
    if (text.length > maxTextLength) throw new SyntaxError(`A search may have at most ${maxTextLength} characters.`);
    for (const [term, name, symbol, operand] of normalizeQuotes(text).matchAll(termPattern)) {
      if (symbol) search.conditions.push(parseCondition(unquote(name), symbol, operand));
      else if (keyPattern.test(term)) search.key = parseKey(term, search.key);
      else if (unquote(term)) search.words.push(unquote(term));
    }
    return search;
  } catch (error) {
    return { words: [], conditions: [], error: error.message };
  }
}

/** @param {Search} search */
export const hasTerms = ({ key, words, conditions }) => Boolean(key) || words.length + conditions.length > 0;
