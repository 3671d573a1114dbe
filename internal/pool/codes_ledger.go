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
	NotifyFailed    Code = "notify_failed"
)

// Backing up, restoring and moving the ledger.
const (
	BackupPlanned     Code = "backup_planned"
	BackedUp          Code = "backed_up"
	BackupSound       Code = "backup_sound"
	BackupDamaged     Code = "backup_damaged"
	NoBackup          Code = "no_backup"
	RestorePlanned    Code = "restore_planned"
	RestoreKeepsLease Code = "restore_keeps_lease"
	RestoreRecovers   Code = "restore_recovers"
	RestoreRollsBack  Code = "restore_rolls_back"
	Restored          Code = "restored"
	RehomePlanned     Code = "rehome_planned"
)

// Alarms about the pool's own observation, and the events that announce any alarm.
const (
	StaleAgent     Code = "stale_agent"
	StaleCollector Code = "stale_collector"
	NodeUnread     Code = "node_unread"
	AlarmRaised    Code = "alarm_raised"
	AlarmCleared   Code = "alarm_cleared"
)
