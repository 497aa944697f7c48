package projection

// DocumentSet merges the documents of many records in memory, so that each is written once.
type DocumentSet struct {
	// Entries are in the order in which their documents were first added.
	Entries    []DocumentSetEntry
	indexByKey map[documentKey]int
}

// DocumentSetEntry is one document of a DocumentSet.
type DocumentSetEntry struct {
	Document
	// IsNew is set if the set includes the document's first record, so that the document is probably not stored yet.
	IsNew bool
}

type documentKey struct {
	kind Kind
	id   string
}

// NewDocumentSet returns a set with preallocated capacity. The zero DocumentSet is also ready to use.
func NewDocumentSet(capacity int) *DocumentSet {
	return &DocumentSet{Entries: make([]DocumentSetEntry, 0, capacity), indexByKey: make(map[documentKey]int, capacity)}
}

// Add merges document into the set. The caller must not use document afterwards.
func (s *DocumentSet) Add(document Document, isNew bool) {
	key := documentKey{document.Head().Kind, document.Head().ID}
	if i, seen := s.indexByKey[key]; seen {
		Merge(s.Entries[i].Document, document)
		s.Entries[i] = DocumentSetEntry{document, isNew || s.Entries[i].IsNew}
		return
	}
	if s.indexByKey == nil {
		s.indexByKey = map[documentKey]int{}
	}
	s.indexByKey[key] = len(s.Entries)
	s.Entries = append(s.Entries, DocumentSetEntry{document, isNew})
}
