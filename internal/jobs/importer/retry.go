package importer

import (
	"context"
	"slices"

	"github.com/tidemark-project/tidemark/internal/sources/zeebe"
	"github.com/tidemark-project/tidemark/internal/storage/store"
)

// RetryRejections imports rejected records, and returns those that still fail. It tries the stored copy and then the
// current version in the source, since an operator may have corrected either.
func (i *Importer) RetryRejections(ctx context.Context, rejections []store.Rejection) ([]store.Rejection, error) {
	var failing []store.Rejection
	for _, rejection := range rejections {
		stored := zeebe.Hit{Index: rejection.IndexName, ID: rejection.SourceID, Source: []byte(rejection.Record)}
		remaining, err := i.retryOne(ctx, rejection, stored)
		if err != nil {
			return nil, err
		}
		if len(remaining) > 0 {
			current, err := i.Source.FindRecords(ctx, rejection.Type, []string{rejection.SourceID})
			if err != nil {
				return nil, err
			}
			if at := slices.IndexFunc(current, func(hit zeebe.Hit) bool { return string(hit.Source) != rejection.Record }); at >= 0 {
				if remaining, err = i.retryOne(ctx, rejection, current[at]); err != nil {
					return nil, err
				}
			}
		}
		failing = append(failing, remaining...)
	}
	return failing, nil
}

// retryOne writes a record alone, so that an invalid record does not block a valid one of the same document.
func (i *Importer) retryOne(ctx context.Context, rejection store.Rejection, hit zeebe.Hit) ([]store.Rejection, error) {
	one := recordSet{importer: i, partition: rejection.Partition, pages: []zeebe.Page{{Type: rejection.Type, Hits: []zeebe.Hit{hit}}}}
	if err := one.project(ctx); err != nil {
		return nil, err
	}
	_, failing, err := one.putDocuments(ctx, one.documents)
	return failing, err
}
