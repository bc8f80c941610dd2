package report

// Overhead is all the CPU that the runtime takes on the program's behalf. The
// categories add up to Share, and so do Lines. Share and OwnCode add up to one.
type Overhead struct {
	Share float64 `json:"share"`
	// Scheduler equals Tax.Share, and GC equals Tax.GCShare. Tax counts the other four as work.
	Scheduler  float64 `json:"scheduler"`
	GC         float64 `json:"gc"`
	Allocation float64 `json:"allocation"`
	// Syscall and Cgo include the time in the kernel and in C code.
	Syscall float64 `json:"syscall"`
	Cgo     float64 `json:"cgo"`
	// Atomic is the time in read locks and atomic writes that several CPUs compete for.
	Atomic float64 `json:"atomic"`
	// OwnCode is the time in the program's own Go code, its libraries included.
	OwnCode float64 `json:"own_code"`
	// OwnCodeFindingShares is BillLine.FindingShares for OwnCode. A finding may own some, such as a constructor's work.
	OwnCodeFindingShares map[string]float64 `json:"own_code_finding_shares,omitempty"`
	// Lines come with the most expensive first.
	Lines []BillLine `json:"lines"`
	// TopFunction is the user's function that takes the most of OwnCode, with the libraries that it calls.
	TopFunction *TopFunction `json:"top_function,omitempty"`
}

// A TopFunction is a function and its share of CPU. Its Location is its most expensive line.
type TopFunction struct {
	Location
	Share float64 `json:"share"`
}

// A Part is one category's share of CPU.
type Part struct {
	Category Category
	Share    float64
}

// Parts returns the categories of overhead in a fixed order.
func (o *Overhead) Parts() []Part {
	return []Part{
		{Scheduler, o.Scheduler}, {GC, o.GC}, {Allocation, o.Allocation}, {Syscall, o.Syscall}, {Cgo, o.Cgo}, {Atomic, o.Atomic},
	}
}

var categoryNames = map[Category]string{
	Work:       "your code",
	Scheduler:  "scheduler",
	GC:         "garbage collection",
	Allocation: "allocation",
	Syscall:    "system calls",
	Cgo:        "C calls",
	Atomic:     "contended atomics",
	Capture:    "capture",
}

// Name returns the category in words.
func (c Category) Name() string { return categoryNames[c] }
