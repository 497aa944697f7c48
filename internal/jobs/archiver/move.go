package archiver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tidemark-project/tidemark/internal/concurrency"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

const (
	// targetGroupDocuments is below store.MaxArchivePageDocuments, so that a group of above-average instances fits one page.
	targetGroupDocuments = 6000
	// The groups of a round share one refresh. Concurrent rounds keep the cluster busy while one waits for its refresh.
	groupsPerRound, maxConcurrentRounds = 2, 2
	// roundStartWindow is how long rounds are started under one lease, and so approximately how long AcquireLock waits.
	roundStartWindow = 5 * time.Second
	// cancelGracePeriod lets a round delete what it has copied. It must be below the 2s in which a pause stops all writes.
	cancelGracePeriod = 1200 * time.Millisecond
)

// move transfers all live documents of some instances to the archive. After an error, run resumes where it stopped.
type move struct {
	store            *store.Store
	reader           *store.ArchivePageReader
	pendingGroups    []*instanceGroup
	plannedDocuments int64
	// latestEndByAlias has the latest end time of the instances that are new in each dated index.
	latestEndByAlias map[string]time.Time

	movedInstances, movedDocuments atomic.Int64
}

// instanceGroup is a set of instances that are moved together to the dated index of alias.
type instanceGroup struct {
	alias       string
	instanceIDs []string
	isMoved     bool
}

// planMove divides instanceIDs into groups. aliasByInstance maps each of them to the alias of its dated index.
func planMove(ctx context.Context, storage *store.Store, instanceIDs []string, aliasByInstance map[string]string) (*move, error) {
	documentCount, err := storage.Archive.CountLiveDocuments(ctx, instanceIDs)
	if err != nil {
		return nil, fmt.Errorf("count documents to archive: %w", err)
	}
	const concurrentGroups = groupsPerRound * maxConcurrentRounds
	groupCount := (int(documentCount/(concurrentGroups*targetGroupDocuments)) + 1) * concurrentGroups
	groupSize := len(instanceIDs)/groupCount + 1

	m := &move{store: storage, reader: storage.Archive.NewPageReader(), plannedDocuments: documentCount}
	lastGroupByAlias := map[string]*instanceGroup{}
	for _, id := range instanceIDs {
		alias := aliasByInstance[id]
		group := lastGroupByAlias[alias]
		if group == nil || len(group.instanceIDs) == groupSize {
			group = &instanceGroup{alias: alias}
			lastGroupByAlias[alias] = group
			m.pendingGroups = append(m.pendingGroups, group)
		}
		group.instanceIDs = append(group.instanceIDs, id)
	}
	return m, nil
}

// run returns when every group is moved, or when the archive is locked; the next archiver run then moves the rest.
func (m *move) run(ctx context.Context) error {
	for len(m.pendingGroups) > 0 {
		err := runUnlessLocked(ctx, m.store, func(deadline time.Time) error { return m.runUnderLease(ctx, deadline) })
		if errors.Is(err, store.ErrLeaseConflict) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// runUnderLease starts rounds until roundStartWindow elapses, ctx is done or a round fails. It returns with no request in flight.
func (m *move) runUnderLease(ctx context.Context, deadline time.Time) error {
	writeCtx, cancelWrites := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancelWrites()
	stopGracePeriod := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGracePeriod, cancelWrites) })
	defer stopGracePeriod()
	ensureIndexByAlias := map[string]func() error{}
	for _, group := range m.pendingGroups {
		day, _ := store.ParseArchiveDay(group.alias)
		index := m.store.Indices.DefineArchive(day)
		index.LatestEnd = m.latestEndByAlias[group.alias]
		ensureIndexByAlias[group.alias] = sync.OnceValue(func() error { return m.store.Indices.Ensure(writeCtx, index) })
	}
	rounds, readCtx := errgroup.WithContext(ctx)
	rounds.SetLimit(maxConcurrentRounds)
	windowEnd := time.Now().Add(roundStartWindow)
	for groups := range slices.Chunk(m.pendingGroups, groupsPerRound) {
		rounds.Go(func() error {
			if readCtx.Err() != nil || time.Now().After(windowEnd) {
				return nil
			}
			for _, group := range groups {
				if err := ensureIndexByAlias[group.alias](); err != nil {
					return err
				}
			}
			return m.runRound(readCtx, writeCtx, groups)
		})
	}
	err := rounds.Wait()
	m.pendingGroups = slices.DeleteFunc(m.pendingGroups, func(group *instanceGroup) bool { return group.isMoved })
	// Searches return duplicates until this refresh. It is expensive after deletions, so it runs once per lease.
	refreshErr := m.store.Archive.Refresh(writeCtx, m.store.Aliases.Live())
	return cmp.Or(err, refreshErr, ctx.Err())
}

// runRound moves one page of each group. A document is deleted only after its copy is searchable, and one that was
// modified after it was read is left for a later round.
func (m *move) runRound(readCtx, writeCtx context.Context, groups []*instanceGroup) error {
	pages, aliases := make([]*store.ArchivePage, len(groups)), make([]string, len(groups))
	err := concurrency.ForEach(len(groups), len(groups), func(i int) (err error) {
		aliases[i] = groups[i].alias
		pages[i], err = m.reader.ReadPage(readCtx, groups[i].instanceIDs)
		return err
	})
	if err != nil {
		return err
	}
	err = concurrency.ForEach(len(groups), len(groups), func(i int) error { return m.store.Archive.CopyPage(writeCtx, pages[i], aliases[i]) })
	if err != nil {
		return err
	}
	// One refresh for all groups creates fewer segments to search and merge.
	if err := m.store.Archive.Refresh(writeCtx, slices.Compact(aliases)...); err != nil {
		return err
	}
	return concurrency.ForEach(len(groups), len(groups), func(i int) error {
		deletedCount, isComplete, err := m.store.Archive.DeletePage(writeCtx, pages[i])
		m.movedDocuments.Add(int64(deletedCount))
		if isComplete {
			groups[i].isMoved = true
			m.movedInstances.Add(int64(len(groups[i].instanceIDs)))
		}
		return err
	})
}
