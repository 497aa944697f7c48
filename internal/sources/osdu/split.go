package osdu

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidemark-project/tidemark/internal/concurrency"
)

const (
	// minRangeSize is the number of records that justifies another cursor. maxRanges is low because all users of a
	// data partition share 500 cursors.
	minRangeSize = 10_000
	maxRanges    = 8

	splitRounds = 5
	sampleSize  = 200
	// keyDigits is the number of characters after the common prefix that interpolateID uses.
	keyDigits = 8
)

// rankedID is an ID and the number of hits up to and including it.
type rankedID struct {
	id   string
	rank int
}

// Split counts the selection and divides it into ranges of about equal size. The ranges cover every possible ID, so
// an uneven split only costs time.
//
// Search cannot return the ID at an offset beyond 10,000, but it can count the IDs below any string, so Split finds
// the bounds by interpolation search.
func (c *Client) Split(ctx context.Context, s Selection) (ranges []Range, total int, err error) {
	s = s.IDsOnly()
	if total, err = c.Count(ctx, s); err != nil {
		return nil, 0, err
	}
	rangeCount := min(total/minRangeSize, maxRanges, cap(c.slots))
	if rangeCount < 2 {
		return []Range{{}}, total, nil
	}
	samples, err := c.searchAll(ctx, []searchRequest{s.newRequest(sampleSize), s.newRequest(sampleSize).withDescendingOrder()})
	if err != nil || len(samples[0].Results) == 0 || len(samples[1].Results) == 0 {
		return []Range{{}}, total, err
	}
	known := []rankedID{{samples[0].Results[0].ID, 1}, {samples[1].Results[0].ID, total}}
	alphabet := inferAlphabet(append(samples[0].Results, samples[1].Results...))
	for range splitRounds {
		found, err := c.probeNeighbours(ctx, s, guessBounds(known, alphabet, total, rangeCount))
		if err != nil {
			return nil, 0, err
		}
		known = append(known, found...)
		slices.SortFunc(known, func(a, b rankedID) int { return strings.Compare(a.id, b.id) })
	}
	var bounds []string
	for i := 1; i < rangeCount; i++ {
		bounds = append(bounds, findNearest(known, total*i/rangeCount).id)
	}
	slices.Sort(bounds)
	after := ""
	for _, bound := range append(slices.Compact(bounds), "") {
		ranges, after = append(ranges, Range{After: after, UpTo: bound}), bound
	}
	return ranges, total, nil
}

func (r searchRequest) withDescendingOrder() searchRequest {
	r.Sort.Order = []string{"DESC"}
	return r
}

// probeNeighbours ranks the IDs on both sides of each guess, so that a guess in the gap between two clusters of IDs
// finds the edges of both.
func (c *Client) probeNeighbours(ctx context.Context, s Selection, guesses []string) (known []rankedID, err error) {
	var probes []searchRequest
	for _, guess := range guesses {
		probes = append(probes, s.withIDRange("", guess).newRequest(1).withDescendingOrder(), s.withIDRange(guess, "").newRequest(1))
	}
	responses, err := c.searchAll(ctx, probes)
	for sides := range slices.Chunk(responses, 2) {
		for side, response := range sides {
			for _, hit := range response.Results {
				known = append(known, rankedID{hit.ID, sides[0].TotalCount + side})
			}
		}
	}
	return known, err
}

func (c *Client) searchAll(ctx context.Context, requests []searchRequest) ([]searchResponse, error) {
	responses := make([]searchResponse, len(requests))
	return responses, concurrency.ForEach(len(requests), len(requests), func(i int) (err error) {
		responses[i], err = c.search(ctx, queryPath, requests[i])
		return err
	})
}

// guessBounds interpolates an ID for each range bound that no known ID is close enough to.
func guessBounds(known []rankedID, alphabet string, total, rangeCount int) (guesses []string) {
	for i := 1; i < rangeCount; i++ {
		rank := total * i / rangeCount
		above := slices.IndexFunc(known, func(id rankedID) bool { return id.rank > rank })
		if above < 1 || computeDistance(findNearest(known, rank), rank) <= total/rangeCount/4 {
			continue
		}
		low, high := known[above-1], known[above]
		ratio := float64(rank-low.rank) / float64(high.rank-low.rank)
		guesses = append(guesses, interpolateID(low.id, high.id, ratio, alphabet))
	}
	return guesses
}

func findNearest(known []rankedID, rank int) rankedID {
	return slices.MinFunc(known, func(a, b rankedID) int { return cmp.Compare(computeDistance(a, rank), computeDistance(b, rank)) })
}

func computeDistance(id rankedID, rank int) int { return max(id.rank-rank, rank-id.rank) }

// inferAlphabet returns the sorted ASCII characters at which adjacent IDs first differ. They are the digits of the
// ID scheme, whether it is decimal, hexadecimal or alphabetic.
func inferAlphabet(sample []Record) string {
	letters := []byte("09")
	for i := 1; i < len(sample); i++ {
		a, b := sample[i-1].ID, sample[i].ID
		if offset := countCommonPrefix(a, b); offset < min(len(a), len(b)) && max(a[offset], b[offset]) < 0x80 {
			letters = append(letters, a[offset], b[offset])
		}
	}
	slices.Sort(letters)
	return string(slices.Compact(letters))
}

func countCommonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] && a[length] < 0x80 {
		length++
	}
	return length
}

// interpolateID returns the string at the fraction ratio between low and high. It treats the characters after their
// common prefix as the digits of a fraction in alphabet.
func interpolateID(low, high string, ratio float64, alphabet string) string {
	prefix, base := countCommonPrefix(low, high), float64(len(alphabet))
	toFraction := func(id string) (value float64) {
		for i := min(len(id), prefix+keyDigits) - 1; i >= prefix; i-- {
			digit, _ := slices.BinarySearch([]byte(alphabet), id[i])
			value = (value + min(float64(digit), base-1)) / base
		}
		return value
	}
	value := toFraction(low) + ratio*(toFraction(high)-toFraction(low))
	guess := []byte(low[:prefix])
	for range keyDigits {
		digit := min(int(value*base), len(alphabet)-1)
		guess, value = append(guess, alphabet[digit]), value*base-float64(digit)
	}
	return string(guess)
}
