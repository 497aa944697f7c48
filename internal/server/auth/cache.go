package auth

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const maxCacheEntries = 10_000

// loadingCache caches each value until its own expiry. Concurrent misses share one load, and errors are not cached.
type loadingCache[V any] struct {
	entries  *lru.Cache[string, cacheEntry[V]]
	inFlight singleflight.Group
	now      func() time.Time
}

type cacheEntry[V any] struct {
	value  V
	expiry time.Time
}

var noExpiry time.Time

func newLoadingCache[V any](now func() time.Time) *loadingCache[V] {
	return &loadingCache[V]{entries: newLRU[cacheEntry[V]](), now: now}
}

func (c *loadingCache[V]) getOrLoad(key string, load func() (value V, expiry time.Time, err error)) (V, error) {
	result, err, _ := c.inFlight.Do(key, func() (any, error) {
		if entry, ok := c.entries.Get(key); ok && (entry.expiry.IsZero() || c.now().Before(entry.expiry)) {
			return entry, nil
		}
		value, expiry, err := load()
		if err == nil {
			c.entries.Add(key, cacheEntry[V]{value, expiry})
		}
		return cacheEntry[V]{value, expiry}, err
	})
	return result.(cacheEntry[V]).value, err
}

func newLRU[V any]() *lru.Cache[string, V] {
	cache, _ := lru.New[string, V](maxCacheEntries) // Fails only for a size below 1.
	return cache
}
