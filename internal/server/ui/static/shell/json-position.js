// Locates a JSON syntax error. Browsers omit the position from some or all of their parser's messages.

const whitespacePattern = /[ \t\n\r]*/y;
// oxlint-disable-next-line no-control-regex -- JSON forbids unescaped control characters.
const stringPrefixPattern = /"(?:[^"\\\u0000-\u001f]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*/y;
const literalPattern = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

// findErrorIndex returns the index at which the invalid JSON in text stops being valid.
function findErrorIndex(text) {
  let index = 0;
  function consumePattern(pattern) {
    pattern.lastIndex = index;
    const isMatch = pattern.test(text);
    if (isMatch) index = pattern.lastIndex;
    return isMatch;
  }
  function consumeCharacter(character) {
    consumePattern(whitespacePattern);
    const isMatch = text[index] === character;
    if (isMatch) index++;
    consumePattern(whitespacePattern);
    return isMatch;
  }
  const consumeString = () => consumePattern(stringPrefixPattern) && consumePattern(/"/y);

  const closingBrackets = [];
  for (;;) {
    if (closingBrackets.at(-1) === '}' && !(consumeString() && consumeCharacter(':'))) return index;
    const closingBracket = (consumeCharacter('{') && '}') || (consumeCharacter('[') && ']');
    if (closingBracket && !consumeCharacter(closingBracket)) {
      closingBrackets.push(closingBracket);
      continue;
    }
    if (!closingBracket && !(text[index] === '"' ? consumeString() : consumePattern(literalPattern))) return index;
    while (consumeCharacter(closingBrackets.at(-1) ?? null)) closingBrackets.pop();
    if (closingBrackets.length === 0 || !consumeCharacter(',')) return index;
  }
}

/**
 * Returns the 1-based position of the first syntax error.
 * @param {string} text invalid JSON
 */
export function findErrorPosition(text) {
  const index = findErrorIndex(text);
  const lines = text.slice(0, index).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}
