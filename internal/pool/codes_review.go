package pool

// The checks and plans of an operator's changes to a lease.
const (
	LeaseOnSlot     Code = "lease_on_slot"
	WillStopLease   Code = "will_stop_lease"
	SummaryOnRecord Code = "summary_on_record"
	WillDescribe    Code = "will_describe"
	RequestMoved    Code = "request_moved"
)
