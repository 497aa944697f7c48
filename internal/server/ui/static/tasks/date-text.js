// Converts between the text of a date and time field and its ISO 8601 value. Out-of-range parts are errors, and never overflow.

/**
 * @typedef {{ subtype: 'date' | 'time' | 'datetime', use24h?: boolean, timeSerializingFormat?: string }} DateTimeField
 * @typedef {{ date: string, time: string }} DateTimeTexts
 * @typedef {{ date: string | null, time: string | null }} LocalDateTime yyyy-mm-dd and hh:mm[:ss], in the browser's time zone
 */

const dateFormat = new Intl.DateTimeFormat(undefined, {
  calendar: 'gregory', numberingSystem: 'latn', year: 'numeric', month: '2-digit', day: '2-digit',
});
const partPlaceholders = { year: 'yyyy', month: 'mm', day: 'dd' };
const formatParts = dateFormat.formatToParts(0);
const localePartOrder = formatParts.map(({ type }) => type).filter((type) => type in partPlaceholders);
const dateSeparator = formatParts.map(({ value }) => /[./-]/.exec(value)?.[0]).find(Boolean) ?? '/';

export const datePlaceholder = localePartOrder.map((type) => partPlaceholders[type]).join(dateSeparator);

const padNumber = (number, length = 2) => String(number).padStart(length, '0');

/** @param {Date} date */
export const getLocalDate = (date) => `${padNumber(date.getFullYear(), 4)}-${padNumber(date.getMonth() + 1)}-${padNumber(date.getDate())}`;

const joinTime = (hour, minute, second) => `${padNumber(hour)}:${padNumber(minute)}${second ? `:${padNumber(second)}` : ''}`;
const getLocalTime = (date) => joinTime(date.getHours(), date.getMinutes(), date.getSeconds());

/**
 * Returns yyyy-mm-dd, or null if text is not a date in that order or the locale's. The year must have four digits.
 * @param {string} text
 */
export function parseDateText(text) {
  const numbers = /^(\d{1,4})[./ -]+(\d{1,2})[./ -]+(\d{1,4})\.?$/.exec(text.trim())?.slice(1);
  if (!numbers) return null;
  const order = numbers[0].length === 4 ? ['year', 'month', 'day'] : localePartOrder;
  const { year, month, day } = Object.fromEntries(order.map((type, i) => [type, numbers[i]]));
  const date = `${year}-${padNumber(month)}-${padNumber(day)}`;
  return getLocalDate(new Date(`${date}T12:00`)) === date ? date : null;
}

/**
 * Returns hh:mm[:ss], or null if text is not a time such as 14:30, 2:30 pm or 2pm.
 * @param {string} text
 */
export function parseTimeText(text) {
  const [, hourText, minute, second = 0, period] = /^(\d{1,2})(?:[:.](\d\d)(?::(\d\d))?)?\s*(?:([ap])\.?m\.?)?$/.exec(text.trim().toLowerCase()) ?? [];
  const hour = Number(hourText);
  const isValidHour = period ? hour >= 1 && hour <= 12 : minute && hour <= 23;
  if (!isValidHour || Number(minute) > 59 || Number(second) > 59) return null;
  return joinTime(period ? (hour % 12) + (period === 'p' ? 12 : 0) : hour, minute ?? 0, Number(second));
}

/** @param {string} date yyyy-mm-dd */
export function formatDateText(date) {
  const [year, month, day] = date.split('-');
  return localePartOrder.map((type) => ({ year, month, day })[type]).join(dateSeparator);
}

/**
 * @param {string} time hh:mm[:ss]
 * @param {boolean} [use24h]
 */
export function formatTimeText(time, use24h) {
  const hour = Number(time.slice(0, 2));
  return use24h ? time : `${hour % 12 || 12}${time.slice(2)} ${hour < 12 ? 'AM' : 'PM'}`;
}

/**
 * Returns null if value is not a valid ISO 8601 value of the field's subtype.
 * @param {DateTimeField} field
 * @param {string} value
 * @returns {LocalDateTime | null}
 */
export function parseValue({ subtype }, value) {
  if (subtype === 'date') return parseDateText(value) === value ? { date: value, time: null } : null;
  // FEEL appends the name of the time zone, as [Europe/Berlin] or @Europe/Berlin.
  const pattern = /^(?<date>\d{4}-\d\d-\d\d)T(?<time>([01]\d|2[0-3]):\d\d(:\d\d(\.\d+)?)?)((?<offset>Z|[+-]\d\d:?\d\d)([[@].*)?)?$/;
  const groups = pattern.exec(subtype === 'time' ? `${getLocalDate(new Date())}T${value}` : value)?.groups;
  if (!groups || !parseDateText(groups.date)) return null;
  const instant = new Date(`${groups.date}T${groups.time}${groups.offset ?? ''}`);
  // A local time does not exist in the hour that daylight saving time skips.
  if (Number.isNaN(instant.getTime()) || (!groups.offset && !getLocalTime(instant).startsWith(groups.time.slice(0, 5)))) return null;
  return { date: subtype === 'time' ? null : getLocalDate(instant), time: getLocalTime(instant) };
}

/**
 * Applies the field's timeSerializingFormat to a valid local value.
 * @param {DateTimeField} field
 * @param {string} localValue
 */
function serializeValue({ subtype, timeSerializingFormat }, localValue) {
  const instant = new Date(subtype === 'time' ? `${getLocalDate(new Date())}T${localValue}` : localValue);
  if (timeSerializingFormat === 'utc_normalized') return instant.toISOString().replace(/(:00)?\.000Z$/, 'Z').slice(subtype === 'time' ? 11 : 0);
  if (timeSerializingFormat !== 'utc_offset') return localValue;
  const offsetMinutes = Math.abs(instant.getTimezoneOffset());
  return `${localValue}${instant.getTimezoneOffset() > 0 ? '-' : '+'}${joinTime(Math.floor(offsetMinutes / 60), offsetMinutes % 60)}`;
}

// Separates the two texts of an invalid value. A single-line input cannot contain it.
const textSeparator = '\n';

/**
 * Returns the ISO 8601 value of texts, null if they are empty, or else an invalid value that convertToTexts restores.
 * @param {DateTimeField} field
 * @param {DateTimeTexts} texts
 */
export function convertToValue(field, texts) {
  if (!(texts.date + texts.time).trim()) return null;
  const [date, time] = [parseDateText(texts.date), parseTimeText(texts.time)];
  if (field.subtype === 'date') return date ?? texts.date;
  const localValue = field.subtype === 'time' ? time : date && time && `${date}T${time}`;
  return localValue && parseValue(field, localValue) ? serializeValue(field, localValue) : texts.date + textSeparator + texts.time;
}

/**
 * @param {DateTimeField} field
 * @param {string} value
 * @returns {DateTimeTexts}
 */
export function convertToTexts(field, value) {
  const local = parseValue(field, value);
  if (local) return { date: local.date ? formatDateText(local.date) : '', time: local.time ? formatTimeText(local.time, field.use24h) : '' };
  const [first, second] = value.split(textSeparator);
  return field.subtype === 'time' ? { date: '', time: second ?? first } : { date: first, time: second ?? '' };
}
