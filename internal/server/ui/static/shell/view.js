// Re-exports Preact, its hooks and the html template tag.
import htm from '../lib/htm/htm.mjs';
import { h } from '../lib/preact/preact.mjs';

export { render } from '../lib/preact/preact.mjs';
export * from '../lib/preact/hooks.mjs';
export const html = htm.bind(h);
