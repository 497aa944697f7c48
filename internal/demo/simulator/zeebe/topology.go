package zeebe

import "slices"

// GetTopology returns the broker's version and the sorted ids of its partitions.
func (b *Broker) GetTopology() (version string, partitionIDs []int) {
	return b.options.Version, slices.Compact(slices.Sorted(slices.Values(append([]int{1}, b.options.Partitions...))))
}
