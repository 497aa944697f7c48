package concurrency

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// maxBatchWait is the time after which a running batch no longer delays the next one.
const maxBatchWait = 250 * time.Millisecond

// ErrBatchPanicked is returned for a panic in Batcher.Process.
var ErrBatchPanicked = errors.New("a batch of calls panicked")

// Batcher combines concurrent calls, like a database's group commit. A call to an idle Batcher is processed immediately,
// and the calls that arrive meanwhile form the next batch. A batch therefore always starts after all of its calls.
type Batcher[Input, Output any] struct {
	// Process returns one output per input. It must be idempotent and safe for concurrent use. Its context has the values
	// of the first call's context, and is cancelled once the contexts of all calls are done.
	Process func(ctx context.Context, inputs []Input) ([]Output, error)
	// While calls are concurrent, the next batch is delayed by the duration of the previous one, up to MaxDelay. The
	// batches therefore become larger when the system is loaded.
	MaxDelay time.Duration

	mu           sync.Mutex
	queued       []*batchCall[Input, Output]
	isProcessing bool
}

type batchCall[Input, Output any] struct {
	ctx    context.Context
	input  Input
	output Output
	err    error
	done   chan struct{}
}

// Submit returns the output for input. If a batch of several calls fails, each is repeated separately, so that one input
// cannot fail the others. After ctx is done, a batch that has started may still be processing input.
func (b *Batcher[Input, Output]) Submit(ctx context.Context, input Input) (output Output, err error) {
	call := &batchCall[Input, Output]{ctx: ctx, input: input, done: make(chan struct{})}
	b.mu.Lock()
	b.queued = append(b.queued, call)
	if !b.isProcessing {
		b.isProcessing = true
		go b.processQueue()
	}
	b.mu.Unlock()
	select {
	case <-call.done:
		return call.output, call.err
	case <-ctx.Done():
		return output, ctx.Err()
	}
}

func (b *Batcher[Input, Output]) processQueue() {
	for calls := b.dequeueCalls(); len(calls) > 0; calls = b.dequeueCalls() {
		hasConcurrentCalls, startTime := make(chan bool, 1), time.Now()
		go func() {
			err := b.processCalls(calls)
			// This precedes the results, so that a caller's next call does not count as concurrent.
			hasConcurrentCalls <- len(calls) > 1 || b.hasQueuedCalls()
			b.completeCalls(calls, err)
		}()
		select {
		case isConcurrent := <-hasConcurrentCalls:
			if isConcurrent {
				time.Sleep(min(time.Since(startTime), b.MaxDelay))
			}
		case <-time.After(maxBatchWait):
		}
	}
}

// dequeueCalls omits cancelled calls. After an empty result, the next call to Submit starts processQueue again.
func (b *Batcher[Input, Output]) dequeueCalls() []*batchCall[Input, Output] {
	b.mu.Lock()
	defer b.mu.Unlock()
	calls := slices.DeleteFunc(b.queued, func(call *batchCall[Input, Output]) bool { return call.ctx.Err() != nil })
	b.queued, b.isProcessing = nil, len(calls) > 0
	return calls
}

func (b *Batcher[Input, Output]) hasQueuedCalls() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.queued) > 0
}

// processCalls sets the output of each call, unless it returns an error. It converts a panic to an error, because the
// callers' own recovery does not cover this goroutine.
func (b *Batcher[Input, Output]) processCalls(calls []*batchCall[Input, Output]) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%w: %v", ErrBatchPanicked, value)
		}
	}()
	ctx, cancel := context.WithCancel(context.WithoutCancel(calls[0].ctx))
	defer cancel()
	var cancelledCount atomic.Int64
	inputs := make([]Input, len(calls))
	for i, call := range calls {
		inputs[i] = call.input
		defer context.AfterFunc(call.ctx, func() {
			if cancelledCount.Add(1) == int64(len(calls)) {
				cancel()
			}
		})()
	}
	outputs, err := b.Process(ctx, inputs)
	if err != nil {
		return err
	}
	for i, call := range calls {
		call.output = outputs[i]
	}
	return nil
}

// completeCalls passes err, which is the result of their batch, to calls.
func (b *Batcher[Input, Output]) completeCalls(calls []*batchCall[Input, Output], err error) {
	for i, call := range calls {
		switch single := calls[i : i+1]; {
		case err != nil && call.ctx.Err() != nil: // Submit returns the context's error.
		case err != nil && len(calls) > 1:
			go func() { b.completeCalls(single, b.processCalls(single)) }()
		default:
			call.err = err
			close(call.done)
		}
	}
}
