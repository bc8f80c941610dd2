package evidence

// A Heap says which stacks allocated in a segment, and which kept memory alive at its end.
type Heap struct {
	Allocations []Allocation
}

// An Allocation is what one stack allocated.
type Allocation struct {
	Site *Site
	// Objects and Bytes were allocated during the segment.
	Objects, Bytes int64
	// LiveObjects and LiveBytes were still in use at its end, whenever they were allocated.
	LiveObjects, LiveBytes int64
}
