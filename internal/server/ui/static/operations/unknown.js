// The display of values that could not be read, which are null in a report.

export const unknown = '?';

export const formatIfKnown = (value, format) => ((value ?? null) === null ? unknown : format(value));

// hasOutage reports whether the report is stale, or a server could not be read for it.
export const hasOutage = (report) => Boolean(report.isStale || report.target.error || report.source?.error || report.temporal?.error);

// markStale returns a copy of report without the values that may have changed since it was read.
export function markStale(report) {
  const state = { state: 'unknown', lastError: undefined };
  const clearJob = (job, values = {}) => job && { ...job, ...state, schedule: null, ...values };
  const partitions = report.import?.partitions?.map(({ partitionId }) => ({ partitionId, ...state })) ?? null;
  return {
    ...report,
    isStale: true,
    rejected: null,
    bulkActions: report.bulkActions?.map(({ id, type, totalCount }) => ({ id, type, totalCount, ...state })),
    import: clearJob(report.import, { partitions, newestRecordAgeSeconds: null }),
    archive: clearJob(report.archive, { backlog: null, holds: undefined }),
    sync: clearJob(report.sync, { layers: null }),
    verify: clearJob(report.verify, { unresolvedDifferences: null }),
  };
}
