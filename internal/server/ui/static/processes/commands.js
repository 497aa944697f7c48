// Commands on a process instance. Each is confirmed in a dialog.
import { html, useState } from '../shell/view.js';
import { Dialog, ErrorNotice } from '../shell/components.js';
import { useAction } from '../shell/hooks.js';
import { user } from '../shell/settings.js';
import { cancelInstance } from './api.js';

// useCommands holds the open dialog, so that it outlives the incident or button that opened it. completedKeys contains
// the targets of the commands that succeeded, which the import may still report in their previous state.
export function useCommands() {
  const action = useAction();
  const [dialog, setDialog] = useState(/** @type {{ Component: Function, props: object } | null} */ (null));
  const [completedKeys, setCompletedKeys] = useState(/** @type {string[]} */ ([]));
  const [message, setMessage] = useState('');
  return {
    action, dialog, completedKeys, message,
    openDialog(Component, props) {
      action.clearError();
      setMessage('');
      setDialog({ Component, props });
    },
    closeDialog: () => setDialog(null),
    // runCommand resolves to whether send succeeded.
    runCommand: (targetKey, successMessage, send) => action.run(targetKey, async () => {
      await send();
      setCompletedKeys((keys) => [...keys, targetKey]);
      setMessage(successMessage);
    }),
  };
}

const Progress = ({ action }) => html`
  ${action.busy && html`<p class="notice" role="status">Waiting for Zeebe…</p>`}<${ErrorNotice} error=${action.error} />`;

// CommandStatus renders the open dialog, or else the state of the last command.
export function CommandStatus({ commands }) {
  const { dialog, action, message } = commands;
  if (dialog) return html`<${dialog.Component} commands=${commands} ...${dialog.props} />`;
  return html`<${Progress} action=${action} />${message && html`<p class="notice success" role="status">${message}</p>`}`;
}

// CommandDialog stays open, with its input, until onConfirm resolves to true.
export const CommandDialog = ({ commands, onConfirm, children, ...attributes }) => html`
  <${Dialog} ...${attributes} confirmSubmit=${onConfirm} onSubmit=${commands.closeDialog} onClose=${commands.closeDialog}>
    ${children}<${Progress} action=${commands.action} />
  <//>`;

function CancelDialog({ commands, rootKey, isRoot }) {
  const confirm = () => commands.runCommand(rootKey, `The instance ${rootKey} was cancelled.`, () => cancelInstance(rootKey));
  return html`<${CommandDialog} commands=${commands} title="Cancel the instance ${rootKey}?" submitLabel="Cancel instance" cancelLabel="Keep running" onConfirm=${confirm}>
    ${!isRoot && html`<p>A called instance cannot be cancelled by itself. This cancels the root of its call tree.</p>`}
    <p>Its open tasks and all instances that it has called are cancelled too. This cannot be undone.</p>
  <//>`;
}

export function CancelButton({ instance, commands }) {
  const isRoot = !instance.parentProcessInstanceKey;
  const rootKey = isRoot ? instance.processInstanceKey : instance.rootProcessInstanceKey;
  return user.canWrite && rootKey && instance.state === 'ACTIVE' && !commands.completedKeys.includes(rootKey) && html`
    <button class="error-text" onClick=${() => commands.openDialog(CancelDialog, { rootKey, isRoot })}>${isRoot ? 'Cancel instance…' : 'Cancel root instance…'}</button>`;
}
