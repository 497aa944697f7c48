package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidemark-project/tidemark/internal/elastic"
	"github.com/tidemark-project/tidemark/internal/jsoncodec"
	"github.com/tidemark-project/tidemark/internal/status"
	"github.com/tidemark-project/tidemark/internal/testutil/reference"
)

// verifyResult waits until all records are imported and archived, and checks the documents
// against the reference model and with `tidemark verify`.
func (s *soak) verifyResult(ctx context.Context) error {
	expected := reference.BuildExpected(s.source.broker)
	err := retryUntilSuccess(ctx, func() error {
		if err := s.checkEmpty(ctx, s.store.Aliases.Live()); err != nil {
			return err
		}
		documents, err := reference.ReadDocuments(ctx, s.client, s.store.Prefix)
		if err != nil {
			return err
		}
		if diff := expected.Diff(documents); len(diff) > 0 {
			return fmt.Errorf("%d differences from the reference model:\n%s", len(diff), strings.Join(diff[:min(len(diff), 20)], "\n"))
		}
		return s.checkNoProblems(ctx)
	})
	if err != nil {
		return err
	}
	verifyOutput, err := s.newCommand(ctx, "verify").CombinedOutput()
	if err != nil {
		return fmt.Errorf("verify: %w\n%s", err, verifyOutput)
	}
	if err := errors.Join(s.checkEmpty(ctx, s.store.Aliases.Rejected()), s.checkRewind(ctx), s.nodes[0].kill(), s.nodes[1].kill()); err != nil {
		return err
	}
	fmt.Fprintf(s.output, "%sAfter %d faults and %d records, all %d instances with their %d tasks are archived: no document is missing or duplicated.\n",
		verifyOutput, s.faultCount, s.source.getRecordCount(), len(expected.ProcessInstances), len(expected.Tasks))
	return nil
}

func (s *soak) checkEmpty(ctx context.Context, alias string) error {
	count, err := s.client.Count(ctx, alias, elastic.MatchAll())
	if err == nil && count > 0 {
		err = fmt.Errorf("%s has %d documents, expected 0", alias, count)
	}
	return err
}

func (s *soak) readStatus(ctx context.Context, report *status.Report) error {
	command := s.newCommand(ctx, "status")
	command.Args = append(command.Args, "--json")
	output, err := command.Output()
	if err != nil {
		return fmt.Errorf("status: %w", err)
	}
	return jsoncodec.Unmarshal(output, report)
}

func (s *soak) checkNoProblems(ctx context.Context) error {
	var report status.Report
	err := s.readStatus(ctx, &report)
	if err == nil && len(report.Problems) > 0 {
		err = fmt.Errorf("status reports problems after all faults have ended: %v", report.Problems)
	}
	return err
}
