package report

// A Replica is one of several processes that share a report, judged on its own.
type Replica struct {
	Name string `json:"name"`
	// Failure says why the replica gave no evidence. It then has no other fields.
	Failure string  `json:"failure,omitempty"`
	Verdict Verdict `json:"verdict,omitempty"`
	// CPUSeconds and TaxShare are absent with no CPU evidence.
	CPUSeconds *float64 `json:"cpu_seconds,omitempty"`
	TaxShare   *float64 `json:"tax_share,omitempty"`
	// Differs says how the replica is unlike most of the others, if it is.
	Differs string `json:"differs,omitempty"`
}
