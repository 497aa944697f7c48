// Package memory limits the memory of concurrent requests with one byte budget.
//
// Budget.Admit attaches an account to a request's context, and code that is about to allocate calls Reserve with
// that context. Reservations are estimates. With a context that has no account, every function does nothing.
package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"
)

// Limits configure a Budget. All requests together reserve at most SharedBytes + RequestBytes.
type Limits struct {
	// SharedBytes is available to all requests. A quarter of it is kept for small requests.
	SharedBytes int
	// RequestBytes is the limit of one request.
	RequestBytes int
	// WaitTimeout, measured from admission, limits a request's wait for memory.
	WaitTimeout time.Duration
}

// DefaultLimits are the limits of a node. WaitTimeout is below the timeout of a request to the cluster.
var DefaultLimits = Limits{SharedBytes: 48 << 20, RequestBytes: 160 << 20, WaitTimeout: 20 * time.Second}

const (
	// admissionBytes covers a request's goroutine and its connection's buffers.
	admissionBytes = 64 << 10
	// smallRequestBytes is the size up to which a request may use all of Limits.SharedBytes.
	smallRequestBytes = 1 << 20
)

// ErrBusy means that other requests held the memory until Limits.WaitTimeout.
var ErrBusy = errors.New("other requests are using this node's memory budget: try again")

// LimitError means that one request needs more than Limits.RequestBytes.
type LimitError struct{ RequestBytes int }

func (e LimitError) Error() string {
	return fmt.Sprintf("the request needs more than %d MiB of memory", e.RequestBytes>>20)
}

// Budget is safe for concurrent use.
//
// A request learns its size as it reads, so requests that wait while holding memory could deadlock. To prevent that,
// one request at a time is exempt from Limits.SharedBytes, and never waits.
type Budget struct {
	limits Limits

	mu sync.Mutex
	// sharedBytes is the sum of all accounts except exempt.
	sharedBytes int
	exempt      *account
	// released is closed and replaced when memory is released.
	released chan struct{}
}

// NewBudget returns a Budget of which nothing is reserved.
func NewBudget(limits Limits) *Budget { return &Budget{limits: limits, released: make(chan struct{})} }

// account is the reservation of one request. budget.mu guards byteCount.
type account struct {
	budget    *Budget
	deadline  time.Time
	byteCount int
}

// scope is a part of an account that is released at once. budget.mu guards byteCount.
type scope struct {
	account   *account
	byteCount int
}

type scopeContextKey struct{}

func getScope(ctx context.Context) *scope {
	current, _ := ctx.Value(scopeContextKey{}).(*scope)
	return current
}

// Admit waits until the budget has room for another request. Call release when the request ends, even after an error.
// A nil Budget has no limits.
func (b *Budget) Admit(ctx context.Context) (_ context.Context, release func(), err error) {
	if b == nil {
		return ctx, func() {}, nil
	}
	root := &scope{account: &account{budget: b, deadline: time.Now().Add(b.limits.WaitTimeout)}}
	ctx = context.WithValue(ctx, scopeContextKey{}, root)
	return ctx, func() { ReleaseAll(ctx) }, Reserve(ctx, admissionBytes)
}

// WithScope returns a context for temporary data. release releases what was reserved through that context.
func WithScope(ctx context.Context) (_ context.Context, release func()) {
	if parent := getScope(ctx); parent != nil {
		ctx = context.WithValue(ctx, scopeContextKey{}, &scope{account: parent.account})
	}
	return ctx, func() { ReleaseAll(ctx) }
}

// Detach returns a context without an account, for work that must neither wait for memory nor fail for lack of it.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(ctx, scopeContextKey{}, (*scope)(nil))
}

// Reserve waits until byteCount more bytes are available. It fails with a LimitError, ErrBusy or the error of ctx.
func Reserve(ctx context.Context, byteCount int) error {
	current := getScope(ctx)
	if current == nil {
		return nil
	}
	for {
		released, err := current.tryReserve(byteCount)
		if released == nil {
			return err
		}
		select {
		case <-released:
		case <-time.After(time.Until(current.account.deadline)):
			return ErrBusy
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// tryReserve returns a channel if the caller must wait for it and try again.
func (s *scope) tryReserve(byteCount int) (<-chan struct{}, error) {
	a, b := s.account, s.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	available := b.limits.SharedBytes - b.sharedBytes
	if a.byteCount+byteCount > smallRequestBytes {
		available -= b.limits.SharedBytes / 4
	}
	switch {
	case a.byteCount+byteCount > b.limits.RequestBytes:
		return nil, LimitError{b.limits.RequestBytes}
	case b.exempt == a:
	case byteCount <= available:
		b.sharedBytes += byteCount
	case b.exempt == nil:
		b.exempt, b.sharedBytes = a, b.sharedBytes-a.byteCount
		b.notifyWaiters()
	default:
		return b.released, nil
	}
	a.byteCount, s.byteCount = a.byteCount+byteCount, s.byteCount+byteCount
	return nil, nil
}

// Release releases byteCount of the bytes that were reserved through ctx, or all of them if they are fewer.
func Release(ctx context.Context, byteCount int) {
	s := getScope(ctx)
	if s == nil {
		return
	}
	a, b := s.account, s.account.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	byteCount = min(byteCount, s.byteCount)
	a.byteCount, s.byteCount = a.byteCount-byteCount, s.byteCount-byteCount
	if b.exempt != a {
		b.sharedBytes -= byteCount
	} else if a.byteCount <= min(smallRequestBytes, b.limits.SharedBytes-b.sharedBytes) {
		b.exempt, b.sharedBytes = nil, b.sharedBytes+a.byteCount
	}
	b.notifyWaiters()
}

// Transfer moves at most byteCount bytes from the scope of source to that of target. Both must belong to one request.
func Transfer(source, target context.Context, byteCount int) {
	if from, to := getScope(source), getScope(target); from != nil && to != nil {
		from.account.budget.mu.Lock()
		defer from.account.budget.mu.Unlock()
		byteCount = min(byteCount, from.byteCount)
		from.byteCount, to.byteCount = from.byteCount-byteCount, to.byteCount+byteCount
	}
}

// ReleaseAll releases all bytes that were reserved through ctx.
func ReleaseAll(ctx context.Context) { Release(ctx, math.MaxInt) }

func (b *Budget) notifyWaiters() {
	close(b.released)
	b.released = make(chan struct{})
}
