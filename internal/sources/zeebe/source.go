// Package zeebe reads the records that Zeebe's exporter writes to a search cluster. It never writes.
//
// A stream is the records of one value type on one partition. (partitionId, position) identifies a record;
// the sequence only makes the search for the next records cheap.
package zeebe

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/sources/zeebe/record"
)

// Options configure a Source.
type Options struct {
	// Prefix starts the names of the exporter's indices.
	Prefix string
	// BatchSize is the maximum number of records per query. With 0 the size adapts to the records.
	BatchSize int
	// OnlyPosition keeps the reader from switching to the sequence query.
	OnlyPosition bool
	// Since excludes the records with an earlier timestamp from every read, unless it is zero.
	Since time.Time
	// Now defaults to time.Now.
	Now func() time.Time
}

// Source reads one exporter's indices. It needs only the read privilege, and is safe for concurrent use.
//
// Only a search by sequence sets a routing value. The others also find records that were reindexed without one.
type Source struct {
	Options
	client           *elastic.Client
	resultWindow     atomic.Int64
	hasReadPrivilege atomic.Bool
	// columnRetryCountdown is the number of windows before searchHits tries sort values again.
	columnRetryCountdown atomic.Int64
	probe                probe
	inventory            inventoryCache

	pagersLock sync.Mutex
	pagers     map[Stream]*elastic.Pager
}

// NewSource does not contact the cluster.
func NewSource(client *elastic.Client, options Options) *Source {
	if options.Now == nil {
		options.Now = time.Now
	}
	source := &Source{Options: options, client: client, pagers: map[Stream]*elastic.Pager{}}
	source.inventory.passLock = semaphore.NewWeighted(1)
	source.inventory.latest.Store(&Inventory{})
	source.resultWindow.Store(elastic.DefaultResultWindow)
	return source
}

// URL returns the address of the source cluster.
func (s *Source) URL() string { return s.client.URL() }

// HasRecords reports whether any stream has a record.
func (s *Source) HasRecords(ctx context.Context) (bool, error) {
	found, err := s.findAny(ctx, s.newExistenceSearch(elastic.MatchAll(), record.ValueTypes...))
	return err == nil && found[0], err
}

// Alias returns the exporter's alias for the indices of valueType.
func (s *Source) Alias(valueType record.ValueType) string { return s.Prefix + "-" + string(valueType) }

func (s *Source) listAliases() []string {
	aliases := make([]string, len(record.ValueTypes))
	for i, valueType := range record.ValueTypes {
		aliases[i] = s.Alias(valueType)
	}
	return aliases
}

// ReadsBySequence reports whether the next records after cursor are searched for by sequence.
func (s *Source) ReadsBySequence(cursor Cursor) bool { return cursor.Sequence > 0 && !s.OnlyPosition }

// newSearch returns a search of the indices of valueType, which do not exist before its first record.
func (s *Source) newSearch(valueType record.ValueType, query elastic.Query) elastic.Search {
	return s.newIndexSearch(query, s.Alias(valueType))
}

// newIndexSearch always reads the same copy of a shard. Copies refresh at different times, so counts would otherwise
// go back and forth.
func (s *Source) newIndexSearch(query elastic.Query, indices ...string) elastic.Search {
	return elastic.Search{Indices: indices, IgnoreMissing: true, Preference: "tidemark", Query: s.restrict(query)}
}

// restrict applies Options.Since to query.
func (s *Source) restrict(query elastic.Query) elastic.Query {
	if s.Since.IsZero() {
		return query
	}
	return elastic.And(query, elastic.Range("timestamp", elastic.Bounds{GTE: s.Since.UnixMilli()}))
}

// searchAllPages passes every match of search to use, in pages of at most pageSize hits.
func (s *Source) searchAllPages(ctx context.Context, search elastic.Search, pageSize int, use func([]elastic.Hit) error) error {
	search.Size = min(pageSize, int(s.resultWindow.Load()))
	for hits, err := range s.client.SearchPages(ctx, search) {
		if s.learnResultWindow(err, search.Size) {
			return s.searchAllPages(ctx, search, pageSize, use)
		}
		if err == nil {
			err = use(hits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// newCount returns a search that counts matches: exactly if upTo is true, or else up to that number.
func (s *Source) newCount(valueType record.ValueType, query elastic.Query, upTo any) elastic.Search {
	search := s.newSearch(valueType, query)
	search.TrackTotalHits = upTo
	return search
}

// matchPositions matches the partition's records in (after, through]. A through of 0 leaves the end open.
func matchPositions(partition int, after, through int64) elastic.Query {
	bounds := elastic.Bounds{GT: after}
	if through > 0 {
		bounds.LTE = through
	}
	return elastic.And(elastic.Range("position", bounds), elastic.Term("partitionId", partition))
}

// EmptySourceMessage describes a source in which FindPartitions finds nothing.
func (s *Source) EmptySourceMessage() string {
	return fmt.Sprintf("no records behind the aliases %s-* at %s: check zeebeElasticsearch.url and zeebeElasticsearch.prefix, and that Zeebe's exporter is enabled",
		s.Prefix, s.client.URL())
}
