// Command soak runs two Tidemark nodes under constant load while it kills them, restarts their servers, and injects
// faults into requests and into the source's indices. It then checks that no document is missing or duplicated. Run it from the repository's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/tidemark-project/tidemark/internal/localserver"
)

func main() {
	s := &soak{output: os.Stdout}
	flag.Uint64Var(&s.seed, "seed", 1, "random seed for the records and the faults")
	flag.IntVar(&s.faultCount, "faults", 100, "number of faults to inject")
	flag.IntVar(&s.minRecordCount, "records", 300_000, "minimum number of records to export")
	flag.StringVar(&s.binary, "binary", "", "path of the tidemark binary (default: build it from this checkout)")
	flag.Parse()
	if err := runOnDedicatedCluster(s); err != nil {
		fmt.Fprintf(os.Stderr, "soak: %v\nThe nodes' logs are in %s.\n", err, s.workDir)
		os.Exit(1)
	}
}

func runOnDedicatedCluster(s *soak) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s.workDir, err = os.MkdirTemp("", "tidemark-soak-")
	if err != nil {
		return err
	}
	if s.binary == "" {
		s.binary = filepath.Join(s.workDir, "tidemark")
		if output, err := exec.CommandContext(ctx, "go", "build", "-o", s.binary, ".").CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w\n%s", err, output)
		}
	}
	cluster, err := localserver.StartOpenSearch(ctx, localserver.OpenSearchOptions{HeapMB: 512, IsShortLived: true, Progress: os.Stderr})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	s.prefix, s.clusterURL, s.restartCluster = "soak", cluster.URL, cluster.Restart
	if err := s.run(ctx); err != nil {
		return err
	}
	return os.RemoveAll(s.workDir)
}
