import { useLayoutEffect, useRef, useState } from './view.js';
import { isTransient } from './request.js';

const retryDelayMs = 5000;

/**
 * Calls load(signal) whenever keys change and, while the page is visible, every intervalMs or after a transient error.
 * It keeps the previous value during a reload and after an error.
 * @template T
 * @param {(signal: AbortSignal) => Promise<T>} load
 * @param {unknown[]} keys
 * @returns {{ value?: T, error?: import('./request.js').RequestError, reload: () => void, set: (value: T) => void }}
 */
export function useAsyncValue(load, keys, intervalMs = 0) {
  const [state, setState] = useState(/** @type {{ key?: string, value?: T }} */ ({}));
  const [reloadCount, setReloadCount] = useState(0);
  const controller = useRef(new AbortController());
  const key = JSON.stringify(keys);
  useLayoutEffect(() => {
    controller.current = new AbortController();
    const { signal } = controller.current;
    let timer;
    const runWhenVisible = () => {
      if (document.hidden) document.addEventListener('visibilitychange', run, { once: true, signal });
      else run();
    };
    async function run() {
      const result = await load(signal).then((value) => ({ value }), (error) => ({ error }));
      if (signal.aborted) return;
      setState((previous) => ({ key, value: previous.key === key ? previous.value : undefined, ...result }));
      if (intervalMs || ('error' in result && isTransient(result.error))) timer = setTimeout(runWhenVisible, intervalMs || retryDelayMs);
    }
    run();
    return () => {
      controller.current.abort();
      clearTimeout(timer);
    };
  }, [key, reloadCount]);
  const reload = () => {
    controller.current.abort();
    setReloadCount((count) => count + 1);
  };
  return {
    ...(state.key === key && state),
    reload,
    // set replaces the value and discards the response of any request in flight.
    set(value) {
      setState({ key, value });
      reload();
    },
  };
}

// useAction runs one action at a time. It returns the name of the running action as busy, or the error of the last one.
// run resolves to whether callback has succeeded.
export function useAction() {
  const [state, setState] = useState(/** @type {{ busy?: string, error?: import('./request.js').RequestError }} */ ({}));
  const running = useRef(false);
  async function run(name, callback) {
    if (running.current) return false;
    running.current = true;
    setState({ busy: name });
    const result = await callback().then(() => ({}), (error) => ({ error }));
    setState(result);
    running.current = false;
    return !('error' in result);
  }
  const clearError = () => setState((previous) => (previous.error ? {} : previous));
  return { ...state, run, clearError };
}

// useWindowEvent adds a window listener that always calls the handler of the latest render.
export function useWindowEvent(type, handler) {
  const handlerRef = useRef(handler);
  handlerRef.current = handler;
  useLayoutEffect(() => {
    const listener = (event) => handlerRef.current(event);
    addEventListener(type, listener);
    return () => removeEventListener(type, listener);
  }, [type]);
}

// useShortcuts binds handlers by key, such as "j" or "Ctrl+Enter". Unmodified keys are ignored while a field has the focus.
// A handler receives the keyboard event.
export function useShortcuts(handlers) {
  useWindowEvent('keydown', (event) => {
    const hasModifier = event.ctrlKey || event.metaKey;
    const isEditingField = event.target.closest?.('input, textarea, select, .fjs-container');
    const handler = handlers[hasModifier ? `Ctrl+${event.key}` : event.key];
    if (!handler || event.altKey || (hasModifier ? event.repeat : isEditingField) || document.querySelector('dialog[open]')) return;
    event.preventDefault();
    handler(event);
  });
}
