package pool

// Failures of the ledger.
const (
	LedgerBusy      Code = "ledger_busy"
	LedgerFailed    Code = "ledger_failed"
	LedgerElsewhere Code = "ledger_on_other_host"
	LedgerMissing   Code = "ledger_missing"
	LedgerNewer     Code = "ledger_newer"
	LedgerOlder     Code = "ledger_needs_upgrade"
	BadReport       Code = "bad_report"
)

// Alarms about the pool's own observation, and the events that announce any alarm.
const (
	StaleAgent     Code = "stale_agent"
	StaleCollector Code = "stale_collector"
	NodeUnread     Code = "node_unread"
	AlarmRaised    Code = "alarm_raised"
	AlarmCleared   Code = "alarm_cleared"
)
