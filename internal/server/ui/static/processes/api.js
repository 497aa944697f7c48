// Client of API v2 (internal/server/apiv2/openapi.yaml), and of the endpoints in internal/server/adminapi/processes.go.
import { parseExact } from '../shell/exact-json.js';
import { request } from '../shell/request.js';

export const pageSize = 50;
// allItems is the largest page that the API returns.
export const allItems = { limit: 10_000 };
export const selectPage = (pageNumber) => ({ from: (pageNumber - 1) * pageSize, limit: pageSize });

// slicePage returns one page of items in the shape of a search response.
export function slicePage(items, pageNumber) {
  const { from, limit } = selectPage(pageNumber);
  return { items: items.slice(from, from + limit), page: { totalItems: items.length } };
}

// buildSort converts field names to a sort order. The prefix "-" means descending.
export const buildSort = (...fields) => fields.map((field) => ({ field: field.replace('-', ''), order: field.startsWith('-') ? 'DESC' : 'ASC' }));

// buildPath is a template tag that encodes each value as one path segment.
const buildPath = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export const search = (resource, body, signal) => request('POST', `v2/${resource}/search`, { body, signal });

// listNewestInstances may return a lower bound as the total, which keeps a broad variable or element condition fast.
export function listNewestInstances(filter, pageNumber, signal) {
  return request('POST', 'v2/process-instances/search?exactTotal=false', { body: { filter, sort: buildSort('-startDate'), page: selectPage(pageNumber) }, signal });
}

export const getStatistics = (resource, name, body, signal) => request('POST', `v2/${resource}/statistics/${name}`, { body, signal });

export const getDefinition = (key, signal) => request('GET', buildPath`v2/process-definitions/${key}`, { signal });
export const getDefinitionXML = (key, signal) => request('GET', buildPath`v2/process-definitions/${key}/xml`, { signal, parse: String });
export const countActiveElements = (key, signal) => request('GET', buildPath`api/operator/process-definitions/${key}/active-elements`, { signal });

// getDurations covers the elements that were completed since the Date since, or all if that is null.
export function getDurations(key, since, signal) {
  return request('GET', buildPath`api/operator/process-definitions/${key}/durations?since=${since?.toISOString() ?? ''}`, { signal });
}

export const getInstance = (key, signal) => request('GET', buildPath`v2/process-instances/${key}`, { signal });
export const getSequenceFlows = (key, signal) => request('GET', buildPath`v2/process-instances/${key}/sequence-flows`, { signal });
export const countInstanceElements = (key, signal) => request('GET', buildPath`v2/process-instances/${key}/statistics/element-instances`, { signal });
export const getCallHierarchy = (key, signal) => request('GET', buildPath`v2/process-instances/${key}/call-hierarchy`, { signal });
export const searchInstanceIncidents = (key, body, signal) => search(buildPath`process-instances/${key}/incidents`, body, signal);
export const getIncidentScopes = (key, signal) => request('GET', buildPath`api/operator/incidents/${key}/scopes`, { signal });

export function getAuditTrail(key, { from, limit }, signal) {
  return request('GET', buildPath`api/operator/process-instances/${key}/operations?from=${from}&limit=${limit}`, { signal });
}

// getFullValue returns the JSON text of a variable from a search. An equality on name would also match it as a path into another variable.
export async function getFullValue({ name, scopeKey, value, isTruncated }, signal) {
  if (!isTruncated) return value;
  const { items } = await request('POST', 'v2/variables/search?truncateValues=false', { body: { filter: { name: { $in: [name] }, scopeKey } }, signal });
  if (items.length === 0) throw new Error(`the variable ${name} is no longer stored`);
  return items[0].value;
}

export const cancelInstance = (key) => request('POST', buildPath`v2/process-instances/${key}/cancellation`);

// setVariable writes the JSON text value to the innermost scope from scopeKey outward that defines name, or else to the instance.
export function setVariable(scopeKey, name, value) {
  return request('PUT', buildPath`v2/element-instances/${scopeKey}/variables`, { body: { variables: { [name]: parseExact(value) } } });
}

export const retryIncident = ({ incidentKey }) => request('POST', buildPath`api/operator/incidents/${incidentKey}/retry`);
