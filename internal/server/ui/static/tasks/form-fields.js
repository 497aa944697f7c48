// Replaces the number and the date and time fields of form-js, which drop keystrokes, reinterpret invalid text and
// update their value later than their text. These fields update the form's data on every keystroke. Invalid text
// is kept as a string value, so that it is saved in the draft, and fails validation.
import htm from '../lib/htm/htm.mjs';
import { h } from '../lib/preact/preact.mjs';
import { isExactNumber } from '../shell/exact-json.js';
import * as dateText from './date-text.js';
import { exampleNumber, formatNumber, isJSONNumber, parseNumber } from './number-text.js';

// form-js renders the fields with its own copy of Preact 10, which it does not export. They therefore cannot use the
// hooks of shell/view.js, and their elements need Preact 10's marker, an undefined constructor.
const html = htm.bind((type, props, ...children) => ({ ...h(type, props, ...children), constructor: undefined }));

const toText = (value) => (typeof value === 'string' ? value : JSON.stringify(value ?? undefined) ?? '');

// A number that JavaScript would round stays a string until convertNumberFields.
function sanitizeNumber({ value, formField }) {
  const text = toText(value);
  if (text === '') return null;
  if (!isJSONNumber(text)) return value;
  return formField.serializeToString || !isExactNumber(text) ? text : Number(text);
}

// TextBackedField shows the input as typed until the field loses the focus or its value is changed by the form.
class TextBackedField {
  /** @type {any} The properties that form-js passes to a field. */
  props;
  /** @type {{ input: any, value: unknown } | null} */
  #edit = null;

  get typedInput() {
    return this.#edit?.value === this.props.value ? this.#edit?.input : undefined;
  }

  setInput(input, value) {
    this.#edit = { input, value };
    this.props.onChange({ value });
  }

  handleBlur = () => {
    const wasEdited = this.typedInput !== undefined;
    this.#edit = null;
    if (wasEdited) this.props.onChange({ value: this.props.value });
    this.props.onBlur();
  };

  // Errors are hidden during typing, because incomplete text is usually invalid.
  get visibleErrors() {
    return this.typedInput === undefined ? this.props.errors : [];
  }

  getInputProps(id) {
    const { domId, disabled, readonly, field, onFocus } = this.props;
    return {
      id, type: 'text', class: 'fjs-input', autocomplete: 'off', disabled, readOnly: readonly, required: field.validate?.required,
      onFocus, onBlur: this.handleBlur,
      'aria-invalid': this.visibleErrors.length > 0, 'aria-describedby': `${domId}-description ${domId}-error-message`,
    };
  }

  get stateClasses() {
    return `${this.props.disabled ? 'fjs-disabled' : ''} ${this.props.readonly ? 'fjs-readonly' : ''}`;
  }

  renderField(content) {
    const { field, domId } = this.props;
    return html`<div class="fjs-form-field fjs-form-field-${field.type} ${this.stateClasses} ${this.visibleErrors.length > 0 ? 'fjs-has-errors' : ''}">
      ${content}
      <${FormViewer.Description} id="${domId}-description" description=${field.description} />
      <${FormViewer.Errors} id="${domId}-error-message" errors=${this.visibleErrors} />
    </div>`;
  }
}

function Adornment({ template, className }) {
  const text = FormViewer.useSingleLineTemplateEvaluation(template, { debug: true });
  return text && html`<span class="fjs-input-adornment ${className}"><span class="fjs-input-adornment-text">${text}</span></span>`;
}

class NumberField extends TextBackedField {
  setText(text) {
    this.setInput(text, sanitizeNumber({ value: parseNumber(text) ?? text.trim(), formField: this.props.field }));
  }

  // The arrow keys add or subtract the field's increment, unless the result would be rounded.
  handleKeyDown = (event) => {
    const { field, value, readonly } = this.props;
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!direction || readonly) return;
    event.preventDefault();
    const [text, step] = [toText(value) || '0', String(field.increment || (10 ** -(field.decimalDigits ?? 0)).toFixed(field.decimalDigits))];
    const fractionLength = Math.max(...[text, step].map((operand) => operand.split('.')[1]?.length ?? 0));
    if (!/^-?\d+(\.\d+)?$/.test(text) || text.length + fractionLength > 15) return;
    this.setText(formatNumber((Number(text) + direction * Number(step)).toFixed(fractionLength)));
  };

  render() {
    const { field, domId, value } = this.props;
    return this.renderField(html`
      <${FormViewer.Label} htmlFor=${domId} label=${field.label} required=${field.validate?.required} />
      <div class="fjs-input-group ${this.stateClasses}">
        <${Adornment} template=${field.appearance?.prefixAdorner} className="border-right border-radius-left" />
        <input ...${this.getInputProps(domId)} value=${this.typedInput ?? formatNumber(toText(value))}
          onInput=${(event) => this.setText(event.target.value)} onKeyDown=${this.handleKeyDown} />
        <${Adornment} template=${field.appearance?.suffixAdorner} className="border-left border-radius-right" />
      </div>`);
  }
}

const minutesPerDay = 24 * 60;
const getTimeInterval = (field) => ([1, 5, 10, 15, 30, 60].includes(field.timeInterval) ? field.timeInterval : 15);
const getMinDate = (field) => (field.disallowPassedDates ? dateText.getLocalDate(new Date()) : '');

function listTimes(field) {
  const interval = Math.max(getTimeInterval(field), 5);
  return Array.from({ length: minutesPerDay / interval }, (_, i) => dateText.formatTimeText(new Date(i * interval * 60_000).toISOString().slice(11, 16), field.use24h));
}

class DateTimeField extends TextBackedField {
  get texts() {
    return this.typedInput ?? dateText.convertToTexts(this.props.field, toText(this.props.value));
  }

  setTexts(change) {
    const texts = { ...this.texts, ...change };
    this.setInput(texts, dateText.convertToValue(this.props.field, texts));
  }

  // The calendar is the browser's, which fits any screen and color scheme. Its input covers the icon.
  renderDateInput(id) {
    const { field, disabled, readonly } = this.props;
    const date = dateText.parseDateText(this.texts.date);
    const handleKeyDown = (event) => {
      if (event.key === 'ArrowDown') event.target.parentNode.querySelector('[type=date]')?.showPicker();
    };
    return html`<div class="fjs-input-group ${this.stateClasses}">
        <input ...${this.getInputProps(id)} value=${this.texts.date} placeholder=${dateText.datePlaceholder}
          onInput=${(event) => this.setTexts({ date: event.target.value })} onKeyDown=${handleKeyDown} />
        ${!disabled && !readonly && html`<span class="calendar-button" title="Choose a date">
          <svg viewBox="0 0 16 16" aria-hidden="true"><path d="M2.5 3.5h11v10h-11zM2.5 6.5h11M5.5 2v3M10.5 2v3" /></svg>
          <input type="date" tabindex="-1" aria-label="Calendar" value=${date ?? ''} min=${getMinDate(field)} max="9999-12-31"
            onClick=${(event) => event.target.showPicker()} onBlur=${this.handleBlur}
            onInput=${({ target }) => this.setTexts({ date: target.value && dateText.formatDateText(target.value) })} />
        </span>`}
      </div>
      <div class="fjs-form-field-description long-date">${date && new Date(`${date}T12:00`).toLocaleDateString(undefined, { dateStyle: 'full' })}</div>`;
  }

  renderTimeInput(id) {
    const { field } = this.props;
    return html`<div class="fjs-input-group ${this.stateClasses}">
      <input ...${this.getInputProps(id)} value=${this.texts.time} placeholder=${field.use24h ? 'hh:mm' : 'hh:mm am/pm'} list="${id}-options"
        onInput=${(event) => this.setTexts({ time: event.target.value })} />
      <datalist id="${id}-options">${listTimes(field).map((time) => html`<option value=${time} />`)}</datalist>
    </div>`;
  }

  render() {
    const { field, domId } = this.props;
    const parts = field.subtype === 'datetime' ? ['date', 'time'] : [field.subtype];
    return this.renderField(html`<div class="date-time">${parts.map((part) => html`<div>
      <${FormViewer.Label} htmlFor="${domId}-${part}" label=${field[`${part}Label`]} collapseOnEmpty=${parts.length === 1} required=${field.validate?.required} />
      ${part === 'date' ? this.renderDateInput(`${domId}-date`) : this.renderTimeInput(`${domId}-time`)}
    </div>`)}</div>`);
  }
}

function validateDateTime(field, text) {
  const local = dateText.parseValue(field, text);
  if (!local) {
    const texts = dateText.convertToTexts(field, text);
    if (field.subtype !== 'time' && !dateText.parseDateText(texts.date)) return `Enter a valid date as ${dateText.datePlaceholder}.`;
    return dateText.parseTimeText(texts.time) ? 'This time does not exist on that date.' : `Enter a time such as ${dateText.formatTimeText('14:30', field.use24h)}.`;
  }
  if (local.date && local.date < getMinDate(field)) return 'Enter a date that is not in the past.';
  const interval = getTimeInterval(field);
  return local.time && Number(local.time.slice(3, 5)) % interval !== 0 ? `Enter a time in steps of ${interval} minutes.` : null;
}

const validators = {
  number: (_, text) => (isJSONNumber(text) ? null : `Enter a number such as ${exampleNumber}.`),
  datetime: validateDateTime,
};

/**
 * Registers the fields and their validation in form. A value that is unchanged from storedData is exempt from
 * this validation, because the process has set it and its field may be read-only.
 * @param {import('@bpmn-io/form-js').Form} form
 * @param {Record<string, unknown>} storedData
 */
export function replaceFields(form, storedData) {
  const fields = form.get('formFields');
  fields.register('number', Object.assign(NumberField, { config: { ...FormViewer.Numberfield.config, sanitizeValue: sanitizeNumber } }));
  fields.register('datetime', Object.assign(DateTimeField, { config: { ...FormViewer.Datetime.config, sanitizeValue: ({ value }) => (value === '' ? null : value) } }));

  const validator = form.get('validator');
  const validateByDefault = validator.validateFieldInstance.bind(validator);
  validator.validateFieldInstance = (instance, value) => {
    const field = form.get('formFieldRegistry').get(instance.id);
    const text = toText(value);
    const message = text && validators[field?.type]?.(field, text);
    if (!message) return validateByDefault(instance, value);
    return text === toText(instance.valuePath.reduce((parent, key) => parent?.[key], storedData)) ? [] : [message];
  };
}
