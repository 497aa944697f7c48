package elastic

import "iter"

// maxIndexListBytes limits the index names in one URL. A cluster rejects a request line above 4 KB by default.
const maxIndexListBytes = 2000

// chunkIndices splits indices into lists that each fit into a URL. It yields an empty list unchanged.
func chunkIndices(indices []string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for {
			count := countIndicesInURL(indices)
			if !yield(indices[:count]) || count == len(indices) {
				return
			}
			indices = indices[count:]
		}
	}
}

// countIndicesInURL returns the number of leading indices that fit into one URL. The first always does.
func countIndicesInURL(indices []string) int {
	byteCount := 0
	for i, index := range indices {
		byteCount += len(index) + len(",")
		if byteCount > maxIndexListBytes && i > 0 {
			return i
		}
	}
	return len(indices)
}
