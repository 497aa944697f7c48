// The settings that the server embeds in the page: see pageSettings in ui.go.

/**
 * @typedef {{ name: string, displayName: string, groups?: string[], tenants?: string[], roles?: string[], canWrite?: boolean, local?: boolean }} User
 * @type {{ page: string, user: User, operator: boolean, supervisor: boolean, canReassign: boolean, hasLayers: boolean, workflowsUrl?: string, tileUrl?: string, tileAttribution?: string, excludedVariables?: string }}
 */
export const settings = JSON.parse(document.getElementById('settings')?.textContent ?? '');
export const user = settings.user;
export const defaultTenant = '<default>';

const excludedNames = settings.excludedVariables ? new RegExp(settings.excludedVariables, 'u') : null;
// isExcludedVariable reports whether the server stores no value of a variable, although Zeebe may have one.
export const isExcludedVariable = (name) => excludedNames?.test(name) ?? false;
